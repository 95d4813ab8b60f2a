'use strict';
// The daemon owns the real signals. One that a script sends to its own process costs at most its request.

const { AsyncLocalStorage } = require('node:async_hooks');
const channels = require('node:diagnostics_channel');
const { signals } = require('node:os').constants;
const native = require('../base/native');
const { exitProgram } = require('./ending');
const { divertSignals, groupOf } = require('./whole_process');

/** Those that do not end Node when nothing listens. */
const harmless = new Set('CHLD CONT PIPE STOP TSTP TTIN TTOU URG USR1 WINCH XFSZ'.split(' ').map((end) => `SIG${end}`));

/** @type {Map<import('node:child_process').ChildProcess, number | undefined>} With their workspaces. */
const children = new Map();
/** @type {Map<number, (signal: number, toGroup: boolean) => void>} By thread id. */
const workers = new Map();

function currentWorkspace() {
  const activity = native.currentActivity();
  return activity && native.workspaceOf(activity);
}

/** @type {(signal: number, toGroup: boolean) => boolean} Whether the signal ends the program. */
function deliver(signal, toGroup) {
  // The rest of the group is not the script's: the daemon's parent, and other workspaces' children.
  for (const [{ pid }, workspace] of toGroup ? children : []) {
    if (pid && workspace === currentWorkspace() && groupOf(pid) === groupOf('self')) process.kill(pid, signal);
  }
  const names = Object.entries(signals).flatMap(([name, number]) => (number === signal ? [name] : []));
  const heard = names.filter((name) => name !== 'SIGKILL' && name !== 'SIGSTOP' && process.listenerCount(name) > 0);
  for (const name of heard) setImmediate(() => process.emit(name, name, signal));
  return heard.length === 0 && !harmless.has(names[0]);
}

/** @param {any} message */
function noteChild({ process: child }) {
  children.set(child, currentWorkspace());
  child.once('exit', () => children.delete(child));
  // One that could not be started never exits.
  queueMicrotask(() => child.pid ?? children.delete(child));
}

/** @param {any} message */
function noteWorker({ worker }) {
  const { threadId } = worker;
  /** @type {(signal: number, toGroup: boolean) => void} */
  const hear = (signal, toGroup) => {
    if (!deliver(signal, toGroup)) return;
    worker.terminate();
    // An exit ends a request that waits only from inside one of its promise jobs.
    queueMicrotask(() => exitProgram(128 + signal));
  };
  workers.set(threadId, AsyncLocalStorage.bind(hear));
  worker.once('exit', () => workers.delete(threadId));
}

exports.confineSignals = () => {
  divertSignals((signal, toGroup) => deliver(signal, toGroup) && exitProgram(128 + signal));
  channels.subscribe('child_process', noteChild);
  channels.subscribe('worker_threads', noteWorker);
  // These two would take over a signal when a script listens for it.
  process.removeAllListeners('removeListener');
  process.removeAllListeners('newListener');
};

/** @type {(threadId: number, signal: number, toGroup: boolean) => void} */
exports.hearWorkersSignal = (threadId, signal, toGroup) => workers.get(threadId)?.(signal, toGroup);
