'use strict';
// Keeps `process` from ending the daemon.

const path = require('node:path');
const native = require('../base/native');
const { mode, redefine, replace } = require('../base/replacements');
const { dispatchUncaught, exitProgram } = require('./ending');
const { binding } = require('./internals');
const { followWorkingFolder } = require('./whole_process');

const abortStatus = 134;

/** @type {Map<number, { filename: string, provided: any, halves: object[], argv?: string[] }>} By their workspace. */
const openScopes = new Map();

/** @param {number | string | null} [status] */
function exit(status) {
  const before = process.exitCode;
  // The setter checks the status as Node's own exit does.
  process.exitCode = status ?? before;
  const checked = Number(process.exitCode ?? 0);
  process.exitCode = status === undefined ? undefined : before;
  return exitProgram(checked);
}

function logUncaughtErrors() {
  /** @type {(thrown: unknown, fromPromise: boolean) => boolean} */
  const handle = (thrown, fromPromise) => {
    if (process.listenerCount('uncaughtException') === 0) process.once('uncaughtException', native.reportUncaught);
    try {
      dispatchUncaught(thrown, fromPromise);
    } catch (failure) {
      native.reportUncaught(failure);
    } finally {
      process.off('uncaughtException', native.reportUncaught);
    }
    return true;
  };
  redefine(process, '_fatalException', { value: handle, writable: false, configurable: native.isForkable });
}

/** Each workspace is a program with arguments of its own. */
function provideArguments() {
  const usual = process.argv;
  const currentScope = () => {
    const activity = native.currentActivity();
    return activity && openScopes.get(native.workspaceOf(activity));
  };
  redefine(process, 'argv', {
    get() {
      const scope = currentScope();
      if (!scope) return usual;
      return scope.argv ?? [process.execPath, path.resolve(scope.filename), ...(scope.provided.koine.args ?? [])];
    },
    set(argv) {
      Object.assign(currentScope() ?? {}, { argv });
    },
  });
}

function execve() {
  throw new Error('process.execve would replace the daemon that runs this script; use child_process');
}

function confineProcess() {
  for (const name of ['exit', 'reallyExit']) {
    const stock = Reflect.get(process, name);
    replace(process, { [name]: (/** @type {any[]} */ ...args) => (mode.isStock ? stock : exit)(...args) });
  }
  replace(process, { execve });
  if (!native.isForkable) replace(process, { abort: () => exitProgram(abortStatus) });
  followWorkingFolder(binding('process_methods').cwd);
  // Every workspace may add its hooks.
  process.setMaxListeners(0);
  logUncaughtErrors();
  provideArguments();
}

module.exports = { confineProcess, openScopes };
