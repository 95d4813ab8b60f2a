import { Connection } from './connection.js';
import { Context } from './context.js';
import { Methods, runBatch } from './methods.js';
import { Place, placeOf } from './places.js';
import { makeProxy } from './proxy.js';
import { mirror, subscribe } from './subscriptions.js';

/** @import { Client as PublicClient, ConnectOptions, OnChange, Where } from './index.js' */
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

  close() {
    return this.#context.connection.close();
  }

  [Symbol.asyncDispose]() {
    return this.close();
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
