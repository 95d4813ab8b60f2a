// Event listeners and mirrors. Both start again by themselves after a reconnect.
import { notify } from './callbacks.js';
import { ConnectionLost, PastLimit } from './errors.js';
import { Replica } from './replica.js';
import { decode } from './values.js';

/** @import { Context } from './context.js' */
/** @import { Mirror, OnChange, OnEvent, PatchStep, Subscription as PublicSubscription } from './index.js' */
/** @import { Place } from './places.js' */
/** @import { Request } from './request.js' */

/** @typedef {{ask(): Request, start?(reply: any): void, take(notification: any): void, stop?(): void}} Topic */

/** @implements {PublicSubscription} */
export class Subscription {
  /** @type {Error | undefined} */
  error;
  #connection;
  #topic;
  /** @type {unknown} */
  #id;
  #closed = false;

  /**
   * @param {Context} context
   * @param {Topic} topic
   */
  constructor(context, topic) {
    this.#connection = context.connection;
    this.#topic = topic;
  }

  get live() {
    return this.#connection.routes.get(this.#id) === this;
  }

  close() {
    this.#closed = true;
    this.#topic.stop?.();
    this.#connection.subscriptions.delete(this);
    if (!this.live) return;
    this.#connection.routes.delete(this.#id);
    this.#connection.link?.notify('unsubscribe', { subscription: this.#id });
  }

  [Symbol.dispose]() {
    this.close();
  }

  async begin() {
    try {
      const request = this.#request();
      this.#connection.submit([request]);
      await request.result();
      return this;
    } catch (error) {
      this.close();
      throw error;
    }
  }

  resumption() {
    const request = this.#request();
    const { link } = this.#connection;
    const again = () => !this.#closed && link === this.#connection.link && link?.send([this.resumption()]);
    request.result().catch((error) => {
      if (error instanceof PastLimit && error.message.includes('max-requests-per-second')) setTimeout(again, 1000);
      else if (!(error instanceof ConnectionLost)) this.end(error);
    });
    return request;
  }

  /** @param {unknown} notification */
  hear(notification) {
    try {
      this.#topic.take(notification);
    } catch (error) {
      this.end(/** @type {Error} */ (error));
    }
  }

  /** @param {Error} error */
  end(error) {
    if (this.#closed) return;
    this.error = error;
    this.close();
    console.error('koine-client: a subscription has ended:', error.message);
  }

  #request() {
    const request = this.#topic.ask();
    // Notifications may follow in the same read, before any promise job has run.
    request.read = (reply) => {
      this.#id = reply.subscription;
      this.#connection.routes.set(this.#id, this);
      if (this.#closed) return this.close();
      this.#connection.subscriptions.add(this);
      this.#topic.start?.(reply);
    };
    return request;
  }
}

/**
 * @param {Context} context
 * @param {string} name
 * @param {OnEvent} onEvent
 */
export function subscribe(context, name, onEvent) {
  return new Subscription(context, {
    ask: () => context.request('subscribe', { name }),
    take(event) {
      const payload = context.decode(event.payload);
      notify(() => onEvent(payload, event.name));
    },
  }).begin();
}

/**
 * @param {Context} context
 * @param {Place} place
 * @param {OnChange<any>} [onChange]
 * @returns {Promise<Mirror>}
 */
export async function mirror(context, place, onChange) {
  let replica = new Replica(null);
  /** @type {unknown} */
  let cursor;
  let hasProxies = false;
  /** @type {PatchStep[][]} The changes that wait until the replica has rested. */
  const untold = [];
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  let alarm;
  /** @type {Set<{listener: (value: any) => unknown}>} */
  const listeners = new Set();

  /** @param {unknown} json */
  const read = (json) =>
    decode(json, (tag) => {
      hasProxies = true;
      return context.proxy(tag);
    });

  /** @param {{cursor: unknown, patch: unknown}} change */
  function take(change) {
    const steps = read(change.patch);
    const rest = replica.restedAt - performance.now();
    replica.apply(steps);
    cursor = change.cursor;
    if ((!onChange && !listeners.size) || untold.push(steps) > 1) return;
    if (rest > 0) alarm = setTimeout(tell, rest);
    else tell();
  }

  function tell() {
    const value = replica.snapshot();
    for (const steps of untold) notify(() => onChange?.(value, steps));
    untold.length = 0;
    tellListeners();
  }

  function tellListeners() {
    const value = replica.snapshot();
    for (const entry of [...listeners]) notify(() => listeners.has(entry) && entry.listener(value));
  }

  const subscription = await new Subscription(context, {
    // Proxies may have died with the last connection, and only a whole value brings new ones.
    ask: () => context.request('observe', { since: hasProxies ? undefined : cursor }, place),
    start(reply) {
      if (reply.resumed) return;
      hasProxies = false;
      if (cursor === undefined) [replica, cursor] = [new Replica(read(reply.value)), reply.cursor];
      else take({ cursor: reply.cursor, patch: [{ op: 'replace', path: '', value: reply.value }] });
    },
    take,
    stop() {
      clearTimeout(alarm);
      untold.length = 0;
      if (listeners.size && subscription.error) tellListeners();
    },
  }).begin();

  function getSnapshot() {
    if (subscription.error) throw subscription.error;
    return replica.snapshot();
  }

  /** @param {(value: any) => unknown} listener */
  function subscribeToStore(listener) {
    const entry = { listener };
    listener(replica.snapshot());
    listeners.add(entry);
    return () => void listeners.delete(entry);
  }

  Object.defineProperty(subscription, 'value', { enumerable: true, get: getSnapshot });
  return /** @type {Subscription & Mirror} */ (Object.assign(subscription, { getSnapshot, subscribe: subscribeToStore }));
}
