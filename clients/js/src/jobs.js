/** @import { Client, Job as PublicJob } from './index.js' */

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
    return this.#client.options({ workspace: this.#workspace, timeoutMs, signal }).request('job.wait', { job: this.id });
  }

  /** @type {PublicJob['output']} */
  output(since) {
    return this.#client.request('job.output', { job: this.id, since });
  }

  cancel() {
    return this.#client.request('job.cancel', { job: this.id });
  }
}
