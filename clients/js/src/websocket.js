/** @import { Dial } from './link.js' */

/** @param {string} address */
export function isWebAddress(address) {
  return /^(ws|http)s?:/.test(address);
}

/**
 * Takes a URL, or the `http:HOST:PORT` that the daemon listens on.
 * @param {string} address
 * @returns {Dial}
 */
export function webSocketDialer(address) {
  if (!isWebAddress(address) || !URL.canParse(address)) {
    throw new TypeError(`the address '${address}' is no ws:, wss:, http: or https: URL`);
  }
  const url = new URL(address.replace(/^http/, 'ws'));
  if (url.pathname === '/') url.pathname = '/rpc';
  return ({ opened, received, ended }) => {
    const socket = new WebSocket(url);
    socket.onopen = opened;
    socket.onmessage = (event) => received(event.data);
    socket.onerror = () => ended("the WebSocket failed: the daemon is down, or does not allow this page's origin");
    socket.onclose = (event) => ended(event.reason);
    return {
      write: (text) => socket.send(text),
      close: () => socket.close(),
      abort() {
        socket.close();
        ended('');
      },
    };
  };
}
