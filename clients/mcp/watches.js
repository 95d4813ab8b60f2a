// Observing the resources that clients have subscribed to.
import { ProtocolError, ProtocolErrorCode } from '@modelcontextprotocol/server';

import { failureAt, pathOf } from './resources.js';

/** @import { Client, Mirror } from '../js/src/index.js' */

const mostWatches = 1024;
/** A notice carries no value, so one serves for a burst of changes. */
const burstMs = 20;

/** One observer for each resource, however many subscriptions name it. */
export class Watches {
  #client;
  #onChange;
  /** @type {Map<string, {holders: number, mirror: Promise<Mirror>}>} */
  #watches = new Map();

  /**
   * @param {Client} client
   * @param {(uri: string) => void} onChange
   */
  constructor(client, onChange) {
    this.#client = client;
    this.#onChange = onChange;
  }

  /**
   * @param {string} uri
   * @returns {Promise<() => void>} What ends this subscription. It is to be called once.
   */
  async hold(uri) {
    const watch = this.#watches.getOrInsertComputed(uri, () => ({ holders: 0, mirror: this.#observe(uri) }));
    watch.holders++;
    const mirror = await watch.mirror.catch((error) => {
      if (--watch.holders === 0) this.#watches.delete(uri);
      return failureAt(uri)(error);
    });
    return () => {
      if (--watch.holders > 0) return;
      this.#watches.delete(uri);
      mirror.close();
    };
  }

  /**
   * The SDK answers `subscriptions/listen` itself, and only passes events on. This starts what makes them, and takes
   * the resources that cannot be observed out of the request, so that its acknowledgement is true.
   * @param {any} message
   * @returns {Promise<() => void>}
   */
  async holdForListen(message) {
    const filter = message.params.notifications;
    /** @type {string[]} */
    const uris = filter.resourceSubscriptions;
    const holds = await Promise.all(uris.map((uri) => this.hold(uri).catch(() => undefined)));
    filter.resourceSubscriptions = uris.filter((_, index) => holds[index]);
    return () => holds.forEach((release) => release?.());
  }

  /** @param {string} uri */
  async #observe(uri) {
    if (this.#watches.size >= mostWatches) {
      throw new ProtocolError(ProtocolErrorCode.InvalidParams, `a token may subscribe to ${mostWatches} resources at once`);
    }
    /** @type {NodeJS.Timeout | undefined} */
    let pending;
    return this.#client.mirror(pathOf(uri), () => {
      pending ??= setTimeout(() => {
        pending = undefined;
        this.#onChange(uri);
      }, burstMs);
    });
  }
}

/** @param {any} message */
export function listensToResources(message) {
  const uris = message?.method === 'subscriptions/listen' && message.params?.notifications?.resourceSubscriptions;
  return Array.isArray(uris) && uris.every((uri) => typeof uri === 'string');
}
