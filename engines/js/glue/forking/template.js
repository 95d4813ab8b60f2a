'use strict';
// Readies Node for forks, and makes each child's `process` its own.

const channels = require('node:diagnostics_channel');
const Module = require('node:module');
const { format } = require('node:util');
const native = require('../base/native');
const { mode, replaceAgain, restore } = require('../base/replacements');
const { binding, builtIns } = require('../node/internals');
const { rebindConsole, useTerminals } = require('../node/streams');
const { activeTimers } = require('../node/timers');
const { Scope } = require('../scope/scope');
const { trackManifests } = require('./preload');
const { useUpCachedNumbers } = require('./random');

/** @type {Set<unknown>} */
const workers = new Set();

/** @param {any} message */
function noteWorker({ worker }) {
  workers.add(worker);
  worker.once('exit', () => workers.delete(worker));
}

/** Of the syntax that most scripts have. */
const sample = `
  const { a, b: [c] = [1] } = { a: 'x', ...{} }; let d = -2.5 * c + 1; var e;
  function f(g, ...h) { for (const i of h) if (i === g || !i) return \`\${i}\`; else d += 1; return null; }
  class J extends Error { k = /l/u; get m() { return this.k; } }
  try { for (let n = 0; n < 2; n++) e = typeof f(n, a) ? (o) => o?.p : async () => await new J(); } catch (q) { throw q; }
  [a.length, Math.max(d, 1), true]`;

/** What is compiled here is shared by all children, and none has to wait for it. */
function warmUp() {
  const scope = new Scope({}, 0);
  // V8 gives a function its caches only after some calls.
  for (let round = 0; round < 12; round++) {
    scope.evaluate(`${sample}; ${round}`, '');
    format('%s', round, { list: [sample] });
  }
  scope.close();
}

exports.prepareTemplate = () => {
  trackManifests();
  channels.subscribe('worker_threads', noteWorker);
};

exports.hasWorkers = () => workers.size > 0;

exports.freeze = () => {
  channels.unsubscribe('worker_threads', noteWorker);
  // A job that does not use the library must not wait for them.
  for (const timer of activeTimers()) timer.unref();
  warmUp();
  // Symbolic links may lead elsewhere by the time that a child follows them.
  Reflect.set(Module, '_pathCache', { __proto__: null });
  native.requireInternal('internal/modules/helpers').purgeRealpathCacheForPrefix('');
};

/** @param {number} pid */
exports.openChild = (pid) => {
  Object.defineProperty(process, 'pid', { value: pid });
  restore(binding('modules'), 'readPackageJSON');
  useUpCachedNumbers();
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
