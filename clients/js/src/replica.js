/** @import { PatchStep } from './index.js' */

/** A container with more items than this is worth a rest after it was copied. */
const mostCheapItems = 1000;
/** As a multiple of the time that the copy took. */
const restAfterCopy = 10;

/** A value that follows the daemon's JSON Patches. It is edited in place, but never a part that a snapshot holds. */
export class Replica {
  /** Until then, by `performance.now()`, snapshots would take up too much of the time. */
  restedAt = 0;
  /** @type {{'': any}} */
  #holder;
  /** The containers that were copied since the last snapshot. */
  #own = new WeakSet();

  /** @param {unknown} value */
  constructor(value) {
    this.#holder = { '': value };
  }

  /** Later changes leave it as it is, and share its unchanged parts. */
  snapshot() {
    this.#own = new WeakSet();
    return this.#holder[''] ?? null;
  }

  /** @param {PatchStep[]} steps */
  apply(steps) {
    for (const { op, path, value } of steps) {
      const keys = path.split('/').map((key) => key.replaceAll('~1', '/').replaceAll('~0', '~'));
      const last = /** @type {string} */ (keys.pop());
      /** @type {any} */
      let parent = this.#holder;
      for (const key of keys) {
        if (!this.#own.has(parent[key])) put(parent, key, this.#copy(parent[key]));
        parent = parent[key];
      }
      if (Array.isArray(parent) && op === 'add') parent.splice(last === '-' ? parent.length : Number(last), 0, value);
      else if (Array.isArray(parent) && op === 'remove') parent.splice(Number(last), 1);
      else if (op === 'remove') delete parent[last];
      else put(parent, last, value);
    }
  }

  /** @param {object} container */
  #copy(container) {
    const start = performance.now();
    const copy = Array.isArray(container) ? [...container] : { ...container };
    this.#own.add(copy);
    if ((Array.isArray(copy) ? copy : Object.keys(copy)).length > mostCheapItems) {
      const now = performance.now();
      this.restedAt = Math.max(this.restedAt, now) + restAfterCopy * (now - start);
    }
    return copy;
  }
}

/**
 * An assignment would treat the key `__proto__` as an order.
 * @param {object} container
 * @param {string} key
 * @param {unknown} value
 */
function put(container, key, value) {
  Object.defineProperty(container, key, { value, writable: true, enumerable: true, configurable: true });
}
