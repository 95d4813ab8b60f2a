import { TimedOut } from './errors.js';

/** @import { Client, Job as PublicJob, Options } from './index.js' */

/**
 * A detached request, which the daemon keeps whatever becomes of this connection.
 * @implements {PublicJob}
 */
export class Job {
  #client;
  #workspace;

  /**
   * @param {Client} client
   * @param {string} id
   * @param {string} [workspace]
   */
  constructor(client, id, workspace) {
    this.#client = client;
    this.#workspace = workspace;
    this.id = id;
  }

  /** @type {PublicJob['wait']} */
  async wait({ timeoutMs = 0, signal } = {}) {
    // A proxy in the result is valid only in the job's workspace.
    this.#workspace ??= (await this.#client.jobs()).find((row) => row.job === this.id)?.workspace;
    return this.#await('job.wait', {}, { timeoutMs, signal });
  }

  /** @type {PublicJob['output']} */
  output(since, { wait } = {}) {
    return this.#await('job.output', { since, wait }, {});
  }

  cancel() {
    return this.#client.request('job.cancel', { job: this.id });
  }

  /**
   * Not every token may ask for a wait with no deadline, so that is a series of waits.
   * @param {string} method
   * @param {object} params
   * @param {Options} options
   */
  async #await(method, params, { timeoutMs, signal }) {
    const client = this.#client.options({ workspace: this.#workspace, timeoutMs: timeoutMs || undefined, signal });
    for (;;) {
      try {
        return await client.request(method, { job: this.id, ...params });
      } catch (error) {
        if (timeoutMs || !(error instanceof TimedOut && error.data.waiting)) throw error;
      }
    }
  }
}
