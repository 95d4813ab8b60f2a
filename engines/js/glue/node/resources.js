'use strict';
// Servers and workers end with the Activity that started them.

const channels = require('node:diagnostics_channel');
const { getCallSites } = require('node:util');
const native = require('../base/native');
const { heldByActivity } = require('./sweep');

/** @type {(resource: NodeJS.EventEmitter, lastEvent: string, close: () => void) => void} */
function own(resource, lastEvent, close) {
  const activity = native.currentActivity();
  if (!activity) return;
  const held = { close };
  const holdings = heldByActivity(activity);
  holdings.add(held);
  resource.once(lastEvent, () => holdings.delete(held));
}

/** A library's workers are a pool that may serve other workspaces too. */
function isCalledByScript() {
  const caller = getCallSites().find(({ scriptName }) => scriptName !== __filename && !scriptName.startsWith('node:'));
  if (caller === undefined || caller.scriptName.startsWith('file:')) return false;
  return [undefined, process.mainModule].includes(require.cache[caller.scriptName]);
}

exports.trackResources = () => {
  channels.subscribe('worker_threads', (/** @type {any} */ { worker }) => {
    if (isCalledByScript()) own(worker, 'exit', () => worker.terminate());
  });
  channels.subscribe('tracing:net.server.listen:asyncEnd', (/** @type {any} */ { server }) => {
    own(server, 'close', () => server.close().closeAllConnections?.());
  });
};
