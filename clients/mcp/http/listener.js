// Serving Streamable HTTP, under the daemon's own rules on plaintext, hosts and origins.
import { lookup } from 'node:dns/promises';
import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import { isIP } from 'node:net';

import { toNodeHandler } from '@modelcontextprotocol/node';

import { Failure, messageOf, report } from '../failure.js';
import { longestMessage } from '../server.js';
import { Entrance } from './entrance.js';
import { Refusal } from './refusal.js';

/** @import { IncomingMessage, ServerResponse } from 'node:http' */
/** @import { AddressInfo } from 'node:net' */
/** @import { Daemon } from '../daemon.js' */
/** @import { Service } from '../main.js' */
/** @import { ListenerOptions, Options } from '../options.js' */

const endpointPath = '/mcp';

/**
 * A page that reaches this port by DNS rebinding has its own name in both headers.
 * @param {IncomingMessage} request
 * @param {ListenerOptions} listener
 */
function checkSender({ headers: { host = '', origin } }, listener) {
  const own = URL.parse(`${listener.tls ? 'https' : 'http'}://${host}`);
  const name = own?.hostname.replace(/^\[|\]$/g, '') ?? '';
  const isKnown = ['localhost', listener.host, ...listener.hosts].some((known) => known.toLowerCase() === name);
  if (!isKnown && !isIP(name)) throw new Refusal(403, 'this Host is not allowed; see --allow-host');
  if (origin !== undefined && origin !== own?.origin && !listener.origins.includes(origin)) {
    throw new Refusal(403, 'this Origin is not allowed; see --allow-origin');
  }
}

/**
 * @param {IncomingMessage} request
 * @param {ServerResponse} response
 */
function allowPage({ headers }, response) {
  if (headers.origin === undefined) return;
  response.setHeader('Vary', 'Origin');
  response.setHeader('Access-Control-Allow-Origin', headers.origin);
  response.setHeader('Access-Control-Allow-Methods', 'GET, POST, DELETE');
  response.setHeader('Access-Control-Allow-Headers', headers['access-control-request-headers'] ?? '');
  response.setHeader('Access-Control-Expose-Headers', 'Mcp-Session-Id, WWW-Authenticate');
}

/**
 * @param {ServerResponse} response
 * @param {unknown} error
 */
function refuse(response, error) {
  if (!(error instanceof Refusal)) report(error);
  if (response.headersSent) return void response.destroy();
  const { status, body } = error instanceof Refusal ? error : new Refusal(500, 'the request failed; the log says why');
  if (status === 401) response.setHeader('WWW-Authenticate', 'Bearer');
  response.writeHead(status, { 'Content-Type': 'application/json' }).end(JSON.stringify(body));
}

/**
 * @param {IncomingMessage} request
 * @param {ServerResponse} response
 * @param {Entrance} entrance
 * @param {ListenerOptions} listener
 */
async function answer(request, response, entrance, listener) {
  const over = new Promise((resolve) => response.once('close', resolve));
  checkSender(request, listener);
  allowPage(request, response);
  if (request.url?.split('?')[0] !== endpointPath) throw new Refusal(404, `the endpoint is ${endpointPath}`);
  if (request.method === 'OPTIONS') return void response.writeHead(204).end();
  const endpoint = await entrance.admit(request.headers.authorization, over);
  const handler = { fetch: (/** @type {Request} */ webRequest) => endpoint.fetch(webRequest, over) };
  await toNodeHandler(handler, { maxRequestBodySize: longestMessage, onerror: report })(request, response);
}

/** @param {ListenerOptions} listener */
async function addressToBind({ host, tls, allowsPlaintext }) {
  const { address } = await lookup(host, { order: 'ipv4first' });
  if (tls || allowsPlaintext || address.startsWith('127.') || address === '::1') return address;
  throw new Failure(`${host} is beyond loopback, where tokens would travel in the clear; use https, or give --allow-plaintext`);
}

/**
 * @param {Daemon} daemon
 * @param {Options} options
 * @returns {Promise<Service>}
 */
export async function serve(daemon, options) {
  const listener = /** @type {ListenerOptions} */ (options.listener);
  const entrance = new Entrance(daemon, options);
  const host = await addressToBind(listener);
  let server;
  try {
    server = listener.tls ? https.createServer(listener.tls) : http.createServer();
    await once(server.listen({ host, port: listener.port }), 'listening');
  } catch (error) {
    throw new Failure(`cannot listen on ${listener.host}:${listener.port}: ${messageOf(error)}`, 1);
  }
  server.on('error', report);
  server.on('request', (request, response) => {
    answer(request, response, entrance, listener).catch((error) => refuse(response, error));
  });
  const { port } = /** @type {AddressInfo} */ (server.address());
  report(`listening on ${listener.tls ? 'https' : 'http'}://${isIP(host) === 6 ? `[${host}]` : host}:${port}${endpointPath}`);
  return {
    async close() {
      server.close();
      await entrance.close();
    },
  };
}
