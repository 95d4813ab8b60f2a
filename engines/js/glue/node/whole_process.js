'use strict';
// What the main thread and each Worker must not assume of a process that other languages live in too.

const { existsSync, readFileSync, readlinkSync } = require('node:fs');

const lastSignal = 64;

/** @type {(pid: number | 'self') => number} */
function groupOf(pid) {
  const status = readFileSync(`/proc/${pid}/stat`, 'latin1');
  const [, , group] = status.slice(status.lastIndexOf(') ') + 2).split(' ');
  return Number(group);
}

/**
 * Hands `hear` the signals that are meant for this process or its group, which are then never sent.
 * @param {(signal: number, toGroup: boolean) => void} hear
 */
function divertSignals(hear) {
  const send = Reflect.get(process, '_kill');
  Reflect.set(process, '_kill', (/** @type {number[]} */ ...args) => {
    const [pid, signal] = args.map((number) => number | 0);
    if (!(signal > 0 && signal <= lastSignal)) return send(...args);
    const toGroup = pid === 0 || (pid < 0 && -pid === groupOf('self'));
    // The id of any of its threads names the process too.
    if (!toGroup && !existsSync(`/proc/self/task/${pid}`)) return send(pid, signal);
    hear(signal, toGroup);
    return 0;
  });
}

/**
 * Node remembers the working folder until its own `chdir`, but any language may change it.
 * @param {() => string} ask Asks the system.
 */
function followWorkingFolder(ask) {
  /** @type {string | undefined} */
  let known;
  process.cwd = function cwd() {
    try {
      return (known = ask());
    } catch (error) {
      // Node goes on giving the name of a folder that has been removed.
      if (known === undefined || readlinkSync('/proc/self/cwd') !== `${known} (deleted)`) throw error;
      return known;
    }
  };
}

module.exports = { divertSignals, followWorkingFolder, groupOf };
