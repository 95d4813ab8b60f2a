// The registry's paths as resources.
import { ProtocolError, ProtocolErrorCode, ResourceNotFoundError } from '@modelcontextprotocol/server';

import { KoineError, NotAllowed, NotFound } from '../js/node.js';
import { base64Of, plainJson } from './json.js';
import { imageTypeOf, mostMediaBytes } from './media.js';

/** @import { Resource } from '@modelcontextprotocol/server' */
/** @import { Client } from '../js/src/index.js' */

const root = 'koine://shared';
const mostCompletions = 100;

export const template = {
  uriTemplate: `${root}/{+path}`,
  name: 'shared',
  title: 'The registry',
  description: 'The value at a path under `shared`, with a slash between keys. It is JSON, unless it is text or bytes.',
};

/** @param {unknown[]} path */
const pathText = (path) => path.map((key) => encodeURIComponent(String(key))).join('/');

/** @param {string} uri */
export function pathOf(uri) {
  if (uri === root || uri === `${root}/`) return [];
  if (!uri.startsWith(`${root}/`)) throw new ResourceNotFoundError(uri);
  try {
    return uri.slice(root.length + 1).split('/').map(decodeURIComponent);
  } catch {
    throw new ResourceNotFoundError(uri, `${uri} has a % that starts no UTF-8 character`);
  }
}

/**
 * @param {string} uri
 * @returns {(error: unknown) => never}
 */
export const failureAt = (uri) => (error) => {
  if (error instanceof NotFound || error instanceof NotAllowed) throw new ResourceNotFoundError(uri, error.message);
  throw error instanceof KoineError ? new ProtocolError(ProtocolErrorCode.InternalError, error.message) : error;
};

/**
 * The keys under a place, where it has some that the token may list.
 * @param {Client} client
 * @param {string[]} path
 */
async function keysUnder(client, path) {
  try {
    return (await client.keys(path)).filter((key) => typeof key === 'string' || typeof key === 'number').map(String);
  } catch (error) {
    if (error instanceof KoineError && error.code !== undefined) return undefined;
    throw error;
  }
}

/**
 * @param {Client} client
 * @param {string[][]} readable The places that the token may read, with all under them.
 * @returns {Promise<Resource[]>}
 */
export async function listResources(client, readable) {
  const readsAll = readable.some((path) => path.length === 0);
  const paths = readsAll ? ((await keysUnder(client, []))?.map((key) => [key]) ?? [[]]) : readable;
  return paths.map((path) => ({
    uri: `${root}/${pathText(path)}`,
    name: path.join('.') || 'shared',
    description: `The value of ${['shared', ...path].join('.')}`,
  }));
}

/**
 * @param {Client} client
 * @param {string} uri
 */
export async function readResource(client, uri) {
  const value = await client.get(pathOf(uri)).catch(failureAt(uri));
  const isText = typeof value === 'string';
  const data = isText || value instanceof Uint8Array ? value : JSON.stringify(plainJson(client, value));
  if (Buffer.byteLength(data) > mostMediaBytes) {
    const message = `${uri} holds more than ${mostMediaBytes} bytes; read a part of it by a longer path`;
    throw new ProtocolError(ProtocolErrorCode.InvalidParams, message);
  }
  if (typeof data === 'string') return { uri, mimeType: isText ? 'text/plain' : 'application/json', text: data };
  return { uri, mimeType: imageTypeOf(data) ?? 'application/octet-stream', blob: base64Of(data) };
}

/**
 * @param {Client} client
 * @param {string[][]} readable
 * @param {string} typed The start of the template's `path`.
 */
export async function completePath(client, readable, typed) {
  const parent = pathOf(`${root}/${typed.slice(0, Math.max(typed.lastIndexOf('/'), 0))}`);
  const paths = (await keysUnder(client, parent))?.map((key) => [...parent, key]) ?? readable;
  const values = paths.map(pathText).filter((text) => text && text.startsWith(typed));
  return { values: values.slice(0, mostCompletions), total: values.length, hasMore: values.length > mostCompletions };
}
