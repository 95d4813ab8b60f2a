'use strict';
// Timers, servers and workers are filed under their owner, so that its end costs no more than it had running.

const native = require('../base/native');

/** @typedef {{ close(): unknown, _destroyed?: boolean }} Resource A Timeout is one. */
/** @typedef {import('../base/types').Activity} Activity */
/** @typedef {{ isClosed: boolean }} Scope */

const fewestToPrune = 16;

class Holdings {
  /** @type {Set<Resource>} */
  #resources = new Set();
  #pruneAt = fewestToPrune;

  /** @param {Resource} resource */
  add(resource) {
    if (this.#resources.add(resource).size < this.#pruneAt) return;
    // Nothing tells of a timer that is cleared.
    for (const held of this.#resources) if (held._destroyed) this.#resources.delete(held);
    this.#pruneAt = fewestToPrune + 2 * this.#resources.size;
  }

  /** @param {Resource} resource */
  delete(resource) {
    this.#resources.delete(resource);
  }

  close() {
    for (const resource of this.#resources) resource.close();
    this.#resources.clear();
  }
}

/** @type {WeakMap<Activity | Scope, Holdings>} */
const holdings = new WeakMap();

/** @param {Activity | Scope} owner */
function heldBy(owner) {
  let held = holdings.get(owner);
  if (!held) holdings.set(owner, (held = new Holdings()));
  return held;
}

/** @type {(activity: Activity) => Holdings} What ends when it is stopped. */
exports.heldByActivity = (activity) => {
  if (!holdings.has(activity)) native.sweepWhenStopped(activity);
  return heldBy(activity);
};

/** @type {(scope: Scope) => Holdings} What ends with its workspace. */
exports.heldByScope = heldBy;

/** @type {(owner: Activity | Scope) => void} Ends what it has left running. */
exports.sweep = (owner) => {
  const held = holdings.get(owner);
  holdings.delete(owner);
  held?.close();
};
