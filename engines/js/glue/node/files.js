'use strict';
// The files of one run share a process. An exit with status 0 ends one of them, and what it has left running.

const native = require('../base/native');
const { sweep } = require('./sweep');
const { activeTimers } = require('./timers');

/** @typedef {typeof process.exitCode} Status */
/** @typedef {{ earlier: WeakSet<object>, statusBefore: Status, isRunning: boolean, statusAfter?: Status }} File */

/** @type {WeakMap<import('../base/types').Activity, File>} */
const files = new WeakMap();
/** @type {WeakSet<File>} */
const exited = new WeakSet();
/** Of those that have not exited. */
let fileCount = 0;
let hasSeenExit = false;

/** @type {WeakSet<object>} Libraries' timers and handles. Others may use them, so they are only not waited for. */
const leftovers = new WeakSet();

/** @returns {any[]} */
const activeHandles = () => Reflect.get(process, '_getActiveHandles')();

/** @type {(timer: object, activity: object) => boolean} Its async context is the Activity, or a map with that key. */
const wasSetBy = (timer, activity) =>
  Object.getOwnPropertySymbols(timer)
    .map((key) => Reflect.get(timer, key))
    .some((context) => context === activity || (context instanceof Map && context.has(activity)));

/** @param {() => unknown} program */
function runFile(program) {
  const activity = native.currentActivity();
  /** @type {File} */
  const file = { earlier: new WeakSet(activeHandles()), statusBefore: process.exitCode, isRunning: true };
  if (activity) files.set(activity, file);
  fileCount += 1;
  if (hasSeenExit) native.outliveExit(true);
  try {
    return program();
  } finally {
    Object.assign(file, { isRunning: false, statusAfter: process.exitCode });
  }
}

/** @returns {boolean} Whether there are others, which go on. */
function exitFile() {
  const activity = native.currentActivity();
  const file = activity && files.get(activity);
  if (file && !exited.has(file)) {
    exited.add(file);
    fileCount -= 1;
    if (file.isRunning || process.exitCode === file.statusAfter) process.exitCode = file.statusBefore;
    sweep(activity);
    for (const timer of activeTimers()) if (wasSetBy(timer, activity)) leftovers.add(timer);
    for (const handle of activeHandles()) if (!file.earlier.has(handle)) leftovers.add(handle);
  }
  hasSeenExit = true;
  const othersGoOn = file !== undefined && fileCount > 0;
  native.outliveExit(othersGoOn);
  return othersGoOn;
}

/** @returns {number | undefined} The status of a failure in the work of the files that have not exited. */
function finishFiles() {
  if (fileCount === 0) return undefined;
  native.outliveExit(true);
  return native.finishLoop();
}

module.exports = { activeHandles, exitFile, finishFiles, leftovers, runFile };
