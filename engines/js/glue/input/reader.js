'use strict';

const native = require('../base/native');

/** @typedef {import('../base/types').Activity} Activity */

/** One request's standard input. Each read gives at most one line, or null at the end. */
class Reader {
  /** @type {Buffer | null} What came from the client and was not used. */
  #rest = null;
  /** @type {Promise<void> | undefined} */
  #asking;
  /** @type {Set<() => boolean>} Each says whether some stream is still to be read. */
  wishes = new Set();
  hasAsked = false;
  /** @type {(() => void) | undefined} Hears that a wish may have ended. */
  onChange;
  /** @type {((error: unknown) => void) | undefined} Fails the evaluation, while that waits. */
  fail;

  /** @param {Activity} activity */
  constructor(activity) {
    this.activity = activity;
  }

  /** False once the request has been answered or stopped. */
  get isOpen() {
    return native.takesInput(this.activity) && !native.isStopped(this.activity);
  }

  readSync(most = Infinity) {
    this.#rest ??= native.readLine();
    return this.#take(most);
  }

  /** @param {string} prompt */
  async read(prompt, most = Infinity) {
    while (this.#asking) await this.#asking;
    if (!this.#rest) await (this.#asking = this.#ask(prompt));
    return this.#take(most);
  }

  /** @param {Buffer} bytes */
  unread(bytes) {
    this.#rest = this.#rest ? Buffer.concat([bytes, this.#rest]) : bytes;
  }

  /** @param {string} prompt */
  async #ask(prompt) {
    this.hasAsked = true;
    try {
      this.#rest = await native.nextLine(prompt);
    } finally {
      this.#asking = undefined;
    }
  }

  /** @param {number} most */
  #take(most) {
    const rest = this.#rest;
    if (!rest) return null;
    const length = Math.min(most, rest.indexOf('\n') + 1 || rest.length);
    this.#rest = length < rest.length ? rest.subarray(length) : null;
    return rest.subarray(0, length);
  }
}

/** @type {WeakMap<Activity, Reader>} */
const readers = new WeakMap();

/** @returns {Reader | undefined} That of the running request, if it takes input or once did. */
function knownReader() {
  const activity = native.currentActivity();
  if (!activity) return undefined;
  if (!readers.has(activity) && native.takesInput(activity)) readers.set(activity, new Reader(activity));
  return readers.get(activity);
}

function openReader() {
  const reader = knownReader();
  return reader?.isOpen ? reader : undefined;
}

module.exports = { knownReader, openReader, Reader };
