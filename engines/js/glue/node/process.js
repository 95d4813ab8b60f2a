'use strict';
// Keeps `process` from ending the daemon.

const path = require('node:path');
const { signals } = require('node:os').constants;
const native = require('../native');

const abortStatus = 134;

/** @type {Map<number, { filename: string, provided: any, argv?: string[] }>} By their workspace. */
const openScopes = new Map();

/** @param {number | string | null} [status] */
function exit(status) {
  const before = process.exitCode;
  // The setter checks the status as Node's own exit does.
  process.exitCode = status ?? before;
  const checked = Number(process.exitCode ?? 0);
  process.exitCode = status === undefined ? undefined : before;
  return native.exit(checked);
}

function logUncaughtErrors() {
  const dispatch = Reflect.get(process, '_fatalException');
  /** @type {(thrown: unknown, fromPromise: boolean) => boolean} */
  const handle = (thrown, fromPromise) => {
    if (process.listenerCount('uncaughtException') === 0) process.once('uncaughtException', native.reportUncaught);
    try {
      dispatch(thrown, fromPromise);
    } catch (failure) {
      native.reportUncaught(failure);
    } finally {
      process.off('uncaughtException', native.reportUncaught);
    }
    return true;
  };
  Object.defineProperty(process, '_fatalException', { value: handle, writable: false, configurable: false });
}

/** Each workspace is a program with arguments of its own. */
function provideArguments() {
  const usual = process.argv;
  const currentScope = () => {
    const errand = native.currentErrand();
    return errand && openScopes.get(native.workspaceOf(errand));
  };
  Object.defineProperty(process, 'argv', {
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

function confineProcess() {
  Object.assign(process, { exit, reallyExit: exit, abort: () => native.exit(abortStatus) });
  const { kill } = process;
  process.kill = (pid, signal = 'SIGTERM') => {
    if (Number(pid) !== process.pid || signal === 0) return kill(pid, signal);
    const name = /** @type {NodeJS.Signals} */ (Object.entries(signals).find((entry) => entry.includes(signal))?.[0]);
    if (!name) return kill(pid, signal);
    if (process.listenerCount(name) === 0) native.exit(128 + signals[name]);
    setImmediate(() => process.emit(name, name));
    return true;
  };
  // These two would take over a signal when a script listens for it. The daemon owns the signals.
  process.removeAllListeners('removeListener');
  process.removeAllListeners('newListener');
  // Every workspace may add its hooks.
  process.setMaxListeners(0);
  logUncaughtErrors();
  provideArguments();
}

/** @type {(failure: number | undefined) => number | undefined} */
function runExitHooks(failure) {
  if (failure !== undefined) process.exitCode = failure;
  for (const hook of process.rawListeners('exit')) {
    try {
      hook.call(process, Number(process.exitCode ?? 0));
    } catch (error) {
      native.reportUncaught(error);
      process.exitCode = 1;
    }
  }
  return process.exitCode === undefined ? undefined : Number(process.exitCode);
}

module.exports = { confineProcess, openScopes, runExitHooks };
