'use strict';
// A job, or a run after an exit, waits for its work, but not for what would never end: intervals and listening sockets.

const native = require('../base/native');
const { activeHandles, leftovers } = require('./files');
const { isLoaded } = require('./internals');
const { activeTimers } = require('./timers');

/** @type {{ subtests: { finished: boolean }[] } | undefined} */
let rootTest;

/** `node:test` exports its root only as the receiver of a new hook. Its diagnostics channel would show in traces. */
function findRootTest() {
  if (!isLoaded('internal/test_runner/harness')) return;
  // Asking would start a run where there is none.
  if (!process.listeners('beforeExit').some(({ name }) => name === 'exitHandler')) return;
  const { prototype } = native.requireInternal('internal/test_runner/test').Test;
  const { createHook } = prototype;
  prototype.createHook = function () {
    rootTest = this.root;
  };
  native.requireInternal('internal/test_runner/harness').after(() => {});
  prototype.createHook = createHook;
}

function hasUnfinishedTests() {
  if (!rootTest) findRootTest();
  return rootTest?.subtests.findLast(({ finished }) => !finished) !== undefined;
}

/** @param {any} owner */
const listens = (owner) => owner.listening === true || owner.type === 'udp4' || owner.type === 'udp6';

exports.hasFiniteWork = () => {
  // A test may well be waiting for one of those.
  if (hasUnfinishedTests()) return true;
  const endless = [];
  for (const timer of activeTimers()) {
    if (!timer.hasRef()) continue;
    if (!timer._repeat && !leftovers.has(timer)) return true;
    endless.push(timer);
  }
  endless.push(...activeHandles().filter((handle) => listens(handle) || (leftovers.has(handle) && handle.unref)));
  for (const resource of endless) resource.unref();
  const isAlive = native.isLoopAlive();
  for (const resource of endless) resource.ref();
  return isAlive;
};
