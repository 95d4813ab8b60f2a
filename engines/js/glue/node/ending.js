'use strict';
// The exit hooks, and the status that they are told.

const { types } = require('node:util');
const native = require('../base/native');

/** @type {number | undefined} What the latest program exited or failed with. */
let programStatus;

/** @param {number} status */
function exitProgram(status) {
  if (native.isPrivate) programStatus = status;
  return native.exit(status);
}

/** @type {(program: () => unknown) => unknown} */
function runProgram(program) {
  programStatus = undefined;
  try {
    const result = program();
    if (types.isPromise(result)) result.catch(() => (programStatus ??= 1));
    return result;
  } catch (error) {
    programStatus = 1;
    throw error;
  }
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
  const reported = isCutShort ? programStatus : undefined;
  process.exitCode = failure ?? reported ?? process.exitCode;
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

module.exports = { exitProgram, runExitHooks, runProgram };
