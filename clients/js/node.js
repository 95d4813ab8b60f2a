// The entry for Node, which adds Unix, TCP and TLS sockets.
import { lstatSync } from 'node:fs';
import net from 'node:net';
import { tmpdir, userInfo } from 'node:os';
import { join } from 'node:path';
import tls from 'node:tls';

import { openClient } from './src/client.js';
import { isWebAddress, webSocketDialer } from './src/websocket.js';

/** @import { Dial } from './src/link.js' */

export * from './src/web.js';

function defaultAddress() {
  let folder = process.env.XDG_RUNTIME_DIR;
  if (!folder) {
    const { uid } = userInfo();
    folder = join(tmpdir(), `koine-${uid}`);
    // Anyone can make a folder there, and would be handed this client's requests.
    if ((lstatSync(folder, { throwIfNoEntry: false })?.uid ?? uid) !== uid) {
      throw new Error(`${folder} belongs to another user`);
    }
  }
  return `unix:${join(folder, 'koine.sock')}`;
}

/**
 * @param {() => net.Socket} open
 * @param {'connect' | 'secureConnect'} ready
 * @returns {Dial}
 */
function lineDialer(open, ready) {
  return ({ opened, received, ended }) => {
    const socket = open().setEncoding('utf8').setNoDelay().setKeepAlive(true);
    let unfinished = '';
    let cause = '';
    socket.on(ready, opened);
    socket.on('data', (/** @type {string} */ text) => {
      const lines = text.split('\n');
      lines[0] = unfinished + lines[0];
      unfinished = lines.pop() ?? '';
      lines.forEach((line) => received(line));
    });
    socket.on('error', (error) => (cause = error.message || String(/** @type {any} */ (error).code)));
    socket.on('close', () => ended(cause));
    return { write: (text) => socket.write(`${text}\n`), close: () => socket.destroySoon(), abort: () => socket.destroy() };
  };
}

/**
 * @param {string} address
 * @param {object | undefined} tlsOptions
 */
function dialerFor(address, tlsOptions) {
  if (tlsOptions && !address.startsWith('tls:')) throw new TypeError(`the option tls needs a tls: address, not '${address}'`);
  if (isWebAddress(address)) return webSocketDialer(address);
  const parts = /^(?:unix:(?<path>.+)|(?<scheme>tcp|tls):(?:\/\/)?\[?(?<host>.+?)\]?:(?<port>\d+))$/.exec(address)?.groups;
  if (!parts || address.includes('?framing=') || Number(parts.port) > 65535) {
    throw new TypeError(`the address '${address}' is none of unix:PATH, tcp:HOST:PORT, tls:HOST:PORT and a ws: or wss: URL`);
  }
  const { path, host } = parts;
  const port = Number(parts.port);
  if (parts.scheme !== 'tls') return lineDialer(() => net.connect(path ? { path } : { host, port }), 'connect');
  const servername = net.isIP(host) ? undefined : host;
  return lineDialer(() => tls.connect({ host, port, servername, ...tlsOptions }), 'secureConnect');
}

/** @type {typeof import('./src/index.js').connect} */
export async function connect(address, { tls: tlsOptions, ...options } = {}) {
  address ||= process.env.KOINE_ADDRESS || defaultAddress();
  const dial = dialerFor(address, tlsOptions);
  if (!address.startsWith('unix:')) {
    options.token ??= process.env.KOINE_TOKEN;
    if (!options.token) throw new TypeError(`${address} needs a token: pass one, or set KOINE_TOKEN`);
  }
  return openClient(address, dial, options);
}
