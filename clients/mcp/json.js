// Koine's values as the plain JSON that MCP carries.
import { places } from '../js/src/places.js';
import { decode, Encoder } from '../js/src/values.js';

/** @import { Client } from '../js/src/index.js' */

/** @param {unknown} value */
export const isRemote = (value) => places.has(/** @type {object} */ (value));

/** @param {Uint8Array} bytes */
export const base64Of = (bytes) => Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString('base64');

/**
 * Unlike `Buffer.from`, it refuses what it cannot read.
 * @param {string} base64
 */
export const bytesOf = (base64) => Uint8Array.fromBase64(base64);

/** @param {Date} date The client remembers the digits that a Date has no room for. */
const preciseTime = (date) => JSON.parse(new Encoder(String).write(date)).value;

/**
 * @param {string} text As in RFC 3339.
 * @returns {Date}
 */
export function instantOf(text) {
  const digits = /\.(\d+)/.exec(text)?.[1] ?? '';
  return decode({ $k: 'time', value: `${new Date(text).toISOString().slice(0, -4)}${digits.padEnd(9, '0')}Z` }, String);
}

/**
 * An object of a script is named by its language and type, and let go.
 * @param {Client} client
 * @param {any} value
 * @returns {any}
 */
export function plainJson(client, value) {
  /** @type {(item: unknown) => any} */
  const plain = (item) => plainJson(client, item);
  if (isRemote(value)) {
    client.release(value);
    return `<${places.get(value)}>`;
  }
  if (typeof value === 'bigint') return /** @type {any} */ (JSON).rawJSON(String(value));
  if (typeof value === 'number' && !Number.isFinite(value)) return String(value);
  if (typeof value !== 'object' || value === null) return value;
  if (value instanceof Uint8Array) return base64Of(value);
  if (value instanceof Date) return preciseTime(value);
  if (Array.isArray(value)) return value.map(plain);
  if (!(value instanceof Map)) return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, plain(item)]));
  const pairs = [...value].map(plain);
  const object = Object.fromEntries(pairs.map(([key, item]) => [typeof key === 'string' ? key : JSON.stringify(key), item]));
  return Object.keys(object).length === pairs.length ? object : pairs;
}
