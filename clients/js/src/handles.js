/** @typedef {{id: string, language: string, type: string, workspace: string | undefined, release(): void}} Handle */

/** The handles that a client holds, and their release. */
export class Ledger {
  /** @type {Map<string, string | undefined>} */
  #workspaces = new Map();
  /** @type {string[]} */
  #dead = [];
  #collected = new FinalizationRegistry((/** @type {string} */ id) => this.#drop(id));
  #wake;

  /** @param {() => void} wake Called when there is something to release. */
  constructor(wake) {
    this.#wake = wake;
  }

  /**
   * @param {{id: string, language: string, type: string}} tag
   * @param {string | undefined} workspace
   * @returns {Handle}
   */
  add({ id, language, type }, workspace) {
    const handle = { id, language, type, workspace, release: () => this.#drop(id) };
    this.#workspaces.set(id, workspace);
    this.#collected.register(handle, id);
    return handle;
  }

  dropAll() {
    this.#dead = [...this.#workspaces.keys()];
  }

  /** The parameters of one `release` for each workspace with dead handles. */
  takeReleases() {
    /** @type {Map<string | undefined, {workspace?: string, refs: object[]}>} */
    const groups = new Map();
    for (const id of this.#dead.splice(0)) {
      const workspace = this.#workspaces.get(id);
      if (!this.#workspaces.delete(id)) continue;
      const group = groups.get(workspace) ?? { workspace, refs: [] };
      groups.set(workspace, group);
      group.refs.push({ $k: 'ref', id });
    }
    return groups.values();
  }

  /** @param {string} id */
  #drop(id) {
    if (this.#dead.push(id) === 1) queueMicrotask(this.#wake);
  }
}
