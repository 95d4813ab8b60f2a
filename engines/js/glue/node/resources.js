'use strict';
// Servers and workers end with the Activity that started them.

const channels = require('node:diagnostics_channel');
const { getCallSites } = require('node:util');
const native = require('../native');

/** @type {Map<object, { errand: import('../types').Errand, end(): void }>} */
const running = new Map();

/** @type {(resource: NodeJS.EventEmitter, lastEvent: string, end: () => void) => void} */
function own(resource, lastEvent, end) {
  const errand = native.currentErrand();
  if (!errand) return;
  running.set(resource, { errand, end });
  resource.once(lastEvent, () => running.delete(resource));
  native.setNeedsSweeps(true);
}

/** A library's workers are a pool that may serve other workspaces too. */
function isCalledByScript() {
  const caller = getCallSites().find(({ scriptName }) => scriptName !== __filename && !scriptName.startsWith('node:'));
  return caller !== undefined && !caller.scriptName.startsWith('file:') && !(caller.scriptName in require.cache);
}

exports.trackResources = () => {
  channels.subscribe('worker_threads', (/** @type {any} */ { worker }) => {
    if (isCalledByScript()) own(worker, 'exit', () => worker.terminate());
  });
  channels.subscribe('tracing:net.server.listen:asyncEnd', (/** @type {any} */ { server }) => {
    own(server, 'close', () => server.close().closeAllConnections?.());
  });
};

/** Ends those whose Activity has been stopped, and says whether any are left. */
exports.sweepResources = () => {
  for (const [resource, { errand, end }] of running) {
    if (native.isStopped(errand) && running.delete(resource)) end();
  }
  return running.size > 0;
};
