// Keeping a bounded number of things that requests use.

/** @typedef {{close(): Promise<void>}} Closable */

/**
 * A new member takes the place of the one that has been unused for longest.
 * @template {Closable} T
 */
export class Pool {
  /** @type {Map<string, {member: T, users: number, idling?: NodeJS.Timeout}>} In the order of their last use. */
  #entries = new Map();
  #most;
  #idleMs;

  /**
   * @param {number} most
   * @param {number} [idleMs] A member is closed after so long unused.
   */
  constructor(most, idleMs) {
    this.#most = most;
    this.#idleMs = idleMs;
  }

  /**
   * @param {string} key
   * @param {Promise<unknown>} until The member counts as in use until then.
   */
  use(key, until) {
    const entry = this.#entries.get(key);
    if (!entry) return undefined;
    this.#entries.delete(key);
    this.#entries.set(key, entry);
    entry.users++;
    clearTimeout(entry.idling);
    void until.then(() => {
      if (--entry.users > 0 || !this.#idleMs || this.#entries.get(key) !== entry) return;
      entry.idling = setTimeout(() => this.remove(key), this.#idleMs);
    });
    return entry.member;
  }

  /**
   * @param {string} key
   * @param {T} member
   * @returns {boolean} False where it is full, and all are in use.
   */
  add(key, member) {
    if (this.#entries.size >= this.#most) {
      const unused = this.#entries.entries().find(([, entry]) => entry.users === 0);
      if (!unused) return false;
      void this.remove(unused[0]);
    }
    this.#entries.set(key, { member, users: 0 });
    return true;
  }

  /** @param {string} key */
  async remove(key) {
    const entry = this.#entries.get(key);
    this.#entries.delete(key);
    clearTimeout(entry?.idling);
    await entry?.member.close();
  }

  async close() {
    await Promise.all([...this.#entries.keys()].map((key) => this.remove(key)));
  }
}
