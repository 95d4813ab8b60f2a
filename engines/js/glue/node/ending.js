'use strict';
// The exit hooks, and the status that they are told.

const { types } = require('node:util');
const native = require('../base/native');
const { mode } = require('../base/replacements');
const { exitFile, finishFiles, runFile } = require('./files');

/** @type {number | undefined} What the latest program exited or failed with. */
let programStatus;
/** @type {number | undefined} That of a callback, while `koine run` waited for the files that had not exited. */
let lateFailure;

function offerToFinishFiles() {
  const value = () => void (lateFailure = finishFiles());
  Object.defineProperty(process, '_finishFiles', { value, configurable: true });
}

/** @param {number} status */
function exitProgram(status) {
  if (native.isPrivate) programStatus = status === 0 && exitFile() ? undefined : status;
  return native.exit(status);
}

/** @type {(thrown: unknown, fromPromise: boolean) => boolean} Node's own. */
const dispatchUncaught = Reflect.get(process, '_fatalException');

/** @type {(thrown: unknown, fromPromise: boolean, isFile: boolean) => void} A file's listeners may let it go on. */
function fail(thrown, fromPromise, isFile) {
  try {
    if (!isFile || process.listenerCount('uncaughtException') === 0) throw thrown;
    dispatchUncaught(thrown, fromPromise);
  } catch (error) {
    programStatus ??= 1;
    throw error;
  }
}

/** @type {(program: () => unknown, isFile: boolean) => unknown} */
function runProgram(program, isFile) {
  programStatus = undefined;
  if (isFile) offerToFinishFiles();
  let result;
  try {
    result = isFile ? runFile(program) : program();
  } catch (error) {
    fail(error, false, isFile);
  }
  if (!types.isPromise(result)) return result;
  const outcome = result.catch((error) => fail(error, true, isFile));
  outcome.catch(() => {});
  return isFile ? outcome : result;
}

/** @param {() => void} hook */
function reportingFailure(hook) {
  try {
    hook();
  } catch (error) {
    native.reportUncaught(error);
    process.exitCode = 1;
  }
}

/**
 * @param {number | undefined} failure That of a callback.
 * @param {boolean} isCutShort Whether timers were not waited for, as after an error or an exit.
 * @returns {number | undefined} The status that is asked for, unless the command has it already.
 */
function runExitHooks(failure, isCutShort) {
  if (mode.isStock && Reflect.get(process, '_exiting')) {
    // Node has run them. Other languages' hooks may still call JavaScript, and would get no ticks.
    Reflect.set(process, '_exiting', false);
    return failure;
  }
  const reported = isCutShort ? programStatus : undefined;
  process.exitCode = failure ?? lateFailure ?? reported ?? process.exitCode;
  const hooks = process.rawListeners('exit');
  process.removeAllListeners('exit');
  // One workspace's failing hook must not cost the others theirs.
  for (const hook of hooks) process.on('exit', (status) => reportingFailure(() => hook.call(process, status)));
  Reflect.set(process, '_exiting', true);
  // Libraries such as signal-exit hear of the end by replacing `emit`.
  reportingFailure(() => process.emit('exit', Number(process.exitCode ?? 0)));
  // Other languages' exit hooks may still call JavaScript, and would get no ticks.
  Reflect.set(process, '_exiting', false);
  return process.exitCode === reported ? undefined : Number(process.exitCode ?? 0);
}

module.exports = { dispatchUncaught, exitProgram, runExitHooks, runProgram };
