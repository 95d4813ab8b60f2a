'use strict';

const { getEnvironmentData, setEnvironmentData, threadId } = require('node:worker_threads');
const { refuseHugeArrays } = require('./node/huge_arrays');
const { divertSignals, followWorkingFolder } = require('./node/whole_process');

/**
 * Sets a Worker up for life inside the daemon.
 * @param {(id: string) => any} requireInternal
 * @param {(threadId: number, signal: number, toGroup: boolean) => void} [tellMainThread] Unless signals are real.
 * @returns {() => void} what ends the Worker when its heap is full.
 */
module.exports = (requireInternal, tellMainThread) => {
  if (tellMainThread) {
    // The main thread knows only the Workers that it started itself.
    const ancestor = Number(getEnvironmentData('koine.ancestor') ?? threadId);
    setEnvironmentData('koine.ancestor', ancestor);
    divertSignals((signal, toGroup) => tellMainThread(ancestor, signal, toGroup));
  }
  followWorkingFolder(requireInternal('internal/bootstrap/realm').internalBinding('process_methods').cwd);

  const fail = Reflect.get(process, '_fatalException');
  const overflowHeap = () => {
    process.removeAllListeners();
    process.setUncaughtExceptionCaptureCallback(null);
    fail(new (requireInternal('internal/errors').codes.ERR_WORKER_OUT_OF_MEMORY)('JS heap out of memory'));
  };
  refuseHugeArrays(overflowHeap);
  return overflowHeap;
};
