// The isolated workspace that lasts between a client's calls.
import { ConnectionLost, NotAllowed, WorkspaceEnded } from '../js/node.js';

/** @import { Client } from '../js/src/index.js' */

/** @typedef {{template?: string, idleMs?: number, isHere: boolean}} WorkspaceOptions */

/** With these, a job on the user's own daemon is as one on a private daemon. */
function here() {
  const env = { ...process.env };
  delete env.KOINE_TOKEN;
  return { cwd: process.cwd(), env, replace_env: true, umask: process.umask() };
}

/** It starts at the first use, and again at the use after the one that was told of its end. */
export class Workspace {
  #client;
  #options;
  /** @type {Promise<string> | undefined} */
  #name;

  /**
   * @param {Client} client
   * @param {WorkspaceOptions} options
   */
  constructor(client, options) {
    this.#client = client;
    this.#options = options;
  }

  /**
   * @template T
   * @param {AbortSignal} signal
   * @param {(inside: Client) => Promise<T>} work
   */
  async use(signal, work) {
    signal.throwIfAborted();
    const opening = (this.#name ??= this.#open());
    const workspace = await opening.catch((error) => {
      if (this.#name === opening) this.#name = undefined;
      throw error;
    });
    try {
      return await work(this.#client.options({ workspace, signal }));
    } catch (error) {
      // The answer to a cancelled call is dropped, so the next call must bring the news.
      if (signal.aborted || !(await this.#hasEnded(workspace, error))) throw error;
      if (this.#name === opening) void this.close();
      /** @type {Error} */ (error).message +=
        '\nThe workspace has ended, and its names are gone. The next call starts a new one.';
      throw error;
    }
  }

  async close() {
    const opening = this.#name;
    this.#name = undefined;
    // Where this fails the workspace never started, or has gone with its connection.
    await opening?.then((workspace) => this.#client.request('workspace.close', { workspace })).catch(() => {});
  }

  /** @returns {Promise<string>} */
  async #open() {
    const { template, idleMs, isHere } = this.#options;
    const open = async (more = {}) =>
      (await this.#client.request('workspace.open', { template, idle_ms: idleMs, late_output: 'next', ...more })).workspace;
    if (!isHere) return open();
    try {
      return await open(here());
    } catch (error) {
      if (error instanceof NotAllowed && error.data.parameter === 'replace_env') return open();
      throw error;
    }
  }

  /**
   * A script that uses another, ended workspace's object gets the same error, so this one is asked.
   * @param {string} workspace
   * @param {unknown} error
   */
  async #hasEnded(workspace, error) {
    if (!(error instanceof WorkspaceEnded)) return error instanceof ConnectionLost;
    return this.#client.request('workspace.configure', { workspace }).then(
      () => false,
      (answer) => answer instanceof WorkspaceEnded,
    );
  }
}
