'use strict';
// Readies Node for forks, and makes each child's `process` its own.

const channels = require('node:diagnostics_channel');
const Module = require('node:module');
const native = require('../base/native');
const { mode, replaceAgain, restore } = require('../base/replacements');
const { binding, builtIns } = require('../node/internals');
const { rebindConsole, useTerminals } = require('../node/streams');
const { activeTimers } = require('../node/timers');
const { trackManifests } = require('./preload');

/** @type {Set<unknown>} */
const workers = new Set();

/** @param {any} message */
function noteWorker({ worker }) {
  workers.add(worker);
  worker.once('exit', () => workers.delete(worker));
}

exports.prepareTemplate = () => {
  trackManifests();
  // It has descriptors and a thread, so only a process that loads `node:trace_events` gets one.
  binding('trace_events').hasAgent = native.startTracingAgent;
  channels.subscribe('worker_threads', noteWorker);
};

exports.hasWorkers = () => workers.size > 0;

exports.freeze = () => {
  channels.unsubscribe('worker_threads', noteWorker);
  // A job that does not use the library must not wait for them.
  for (const timer of activeTimers()) timer.unref();
  // Symbolic links may lead elsewhere by the time that a child follows them.
  Reflect.set(Module, '_pathCache', { __proto__: null });
  native.requireInternal('internal/modules/helpers').purgeRealpathCacheForPrefix('');
};

/** @param {number} pid */
exports.openChild = (pid) => {
  Object.defineProperty(process, 'pid', { value: pid });
  restore(binding('modules'), 'readPackageJSON');
};

/** @type {(nanoseconds: number, timestamp: number) => void} Both say when it started. */
exports.adoptProcess = (nanoseconds, timestamp) => {
  const { constants, milestones } = binding('performance');
  milestones.fill(nanoseconds);
  milestones[constants.NODE_PERFORMANCE_MILESTONE_TIME_ORIGIN_TIMESTAMP] = timestamp;
  milestones[constants.NODE_PERFORMANCE_MILESTONE_LOOP_EXIT] = -1;
  Reflect.get(Module, '_initPaths')();
  binding('process_methods').resetStdioForTesting();
  useTerminals();
  builtIns().map.get('process').syncExports();
};

/** The job has ended, and its functions go on to serve others as those of any workspace do. */
exports.outliveJob = () => {
  // A program's timers are filed under no owner.
  if (mode.isStock) for (const timer of [...activeTimers()]) timer.close();
  replaceAgain();
  rebindConsole();
};
