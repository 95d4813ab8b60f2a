// The entry for browsers and any other runtime with a standard WebSocket.
import { openClient } from './client.js';
import { webSocketDialer } from './websocket.js';

export * from './errors.js';
export { at } from './places.js';
export { block, keywords } from './methods.js';

/** @type {typeof import('./index.js').connect} */
export async function connect(address = '', options = {}) {
  const dial = webSocketDialer(address);
  if (!options.token) throw new TypeError(`${address} needs a token`);
  return openClient(address, dial, options);
}
