import { Connection } from './connection.js';
import { Context } from './context.js';
import { readFile, readParts, writeFile } from './files.js';
import { Job } from './jobs.js';
import { callParams, Methods, runBatch } from './methods.js';
import { Place, placeOf } from './places.js';
import { makeProxy } from './proxy.js';
import { mirror, subscribe } from './subscriptions.js';

/** @import { Client as PublicClient, ConnectOptions, OnChange, Opening, Options, Where, Workspace as PublicWorkspace } from './index.js' */
/** @import { Dial } from './link.js' */

// Pages grow, so that the first items of a slow generator come at once and a long list takes few requests.
const pageGrowth = 4;
const largestPage = 1000;

/** @implements {PublicClient} */
class Client extends Methods {
  #context;
  #send;

  /** @param {Context} context */
  constructor(context) {
    /** @param {() => import('./request.js').Request} make */
    const send = async (make) => {
      const request = make();
      context.connection.submit([request]);
      return await request.result();
    };
    super(context, send);
    this.#context = context;
    this.#send = send;
  }

  /** @param {string} language */
  scope(language) {
    return makeProxy(this, new Place({ language }));
  }

  /** @type {PublicClient['batch']} */
  batch(fill) {
    return runBatch(this.#context, fill);
  }

  /** @param {Where} where */
  async *iterate(where) {
    for (let limit = 1; where !== null; limit = Math.min(limit * pageGrowth, largestPage)) {
      const page = await this.#send(() => this.#context.request('iterate', { limit }, placeOf(where)));
      yield* page.items;
      where = page.next;
    }
  }

  /**
   * @param {Where} where
   * @param {OnChange<any>} [onChange]
   */
  async mirror(where, onChange) {
    const place = placeOf(where);
    return mirror(this.#context.around(place), place, onChange);
  }

  /** @type {PublicClient['subscribe']} */
  subscribe(name, onEvent) {
    return subscribe(this.#context, name, onEvent);
  }

  /** @type {PublicClient['detach']} */
  get detach() {
    return {
      evaluate: async (language, code, { bindings, filename, ...options } = {}) =>
        this.#detach(this.#context.with(options), 'evaluate', { language, code, bindings, filename }),
      call: async (/** @type {Where} */ where, /** @type {unknown[]} */ ...args) =>
        this.#detach(this.#context, 'call', callParams(args), placeOf(where)),
    };
  }

  /**
   * @param {Context} context
   * @param {string} method
   * @param {object} params
   * @param {Place} [place]
   */
  async #detach(context, method, params, place) {
    // The daemon keeps a job's output, and nobody is there to give it input.
    const silent = context.around(place).with({ onOutput: undefined, onDisplay: undefined, onInput: undefined, capture: false });
    const { job } = await this.#send(() => silent.request(method, { ...params, detach: true }, place));
    return new Job(new Client(context.forProxies()), job, silent.options.workspace);
  }

  /**
   * @param {string} id
   * @returns {Job}
   */
  job(id) {
    return new Job(new Client(this.#context.forProxies()), id);
  }

  /** @type {PublicClient['readFile']} */
  readFile(path) {
    return readFile(this, path);
  }

  /** @type {PublicClient['readParts']} */
  readParts(path) {
    return readParts(this, path);
  }

  /** @type {PublicClient['writeFile']} */
  writeFile(path, data) {
    return writeFile(this, path, data);
  }

  /** @param {Where[]} proxies */
  release(...proxies) {
    for (const place of proxies.map(placeOf)) {
      if (!place.root.handle || place.path.length) throw new TypeError(`${place} is no remote object, so it cannot be released`);
      place.root.handle.release();
    }
  }

  /** @param {Function} callback */
  forget(callback) {
    this.#context.connection.callbacks.forget(callback);
  }

  /**
   * @param {Opening | ((workspace: PublicWorkspace) => unknown)} [opening]
   * @param {(workspace: PublicWorkspace) => unknown} [use]
   * @returns {Promise<any>}
   */
  async openWorkspace(opening = {}, use) {
    if (typeof opening === 'function') return this.openWorkspace({}, opening);
    if (typeof opening !== 'object') throw new TypeError("openWorkspace takes an object, as in { workspace: 'name' }");
    const { workspace: name, pid, node } = await this.request('workspace.open', { ...opening });
    const workspace = new Workspace(this.#context.with({ workspace: name }), name, pid, node);
    if (!use) return workspace;
    let result;
    try {
      result = await use(workspace);
    } catch (error) {
      // A failure to close must not hide this one, which may say that a request may have run.
      await workspace.close().catch(() => {});
      throw error;
    }
    await workspace.close();
    return result;
  }

  close() {
    return this.#context.connection.close();
  }

  [Symbol.asyncDispose]() {
    return this.close();
  }
}

/** @implements {PublicWorkspace} */
class Workspace extends Client {
  #context;

  /**
   * @param {Context} context
   * @param {string} name
   * @param {number} pid
   * @param {string} [node]
   */
  constructor(context, name, pid, node) {
    super(context);
    this.#context = context;
    this.name = name;
    this.pid = pid;
    this.node = node;
  }

  /**
   * @param {Options} options
   * @returns {this}
   */
  options(options) {
    return Reflect.construct(this.constructor, [this.#context.with(options), this.name, this.pid, this.node]);
  }

  async finish({ abandon = false } = {}) {
    return (await this.request('workspace.finish', { workspace: this.name, abandon })).status;
  }

  async close() {
    await this.request('workspace.close', { workspace: this.name });
  }
}

/**
 * @param {string} address
 * @param {Dial} dial
 * @param {ConnectOptions} options
 * @returns {Promise<PublicClient>}
 */
export async function openClient(address, dial, { token, heartbeatMs = 10_000, onConnection, ...options }) {
  if (!(heartbeatMs >= 0)) throw new RangeError(`heartbeatMs is a number of milliseconds, or 0 for none, not ${heartbeatMs}`);
  const connection = new Connection({ address, dial, token, heartbeatMs, onConnection });
  const client = new Client(new Context(connection, (context, place) => makeProxy(new Client(context), place), options));
  try {
    await client.ping();
  } catch (error) {
    await client.close();
    throw error;
  }
  return client;
}
