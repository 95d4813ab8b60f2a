import { Callbacks, notify } from './callbacks.js';
import { Cancelled, ConnectionFailed, NotAllowed, TimedOut } from './errors.js';
import { Ledger } from './handles.js';
import { Link } from './link.js';
import { Request } from './request.js';
import { answerInput, display, print } from './streams.js';

/** @import { ConnectOptions } from './index.js' */
/** @import { Dial } from './link.js' */

/**
 * A subscription, as its connection drives it.
 * @typedef {{resumption(): Request, hear(notification: unknown): void, end(error: Error): void, close(): void}} Subscriber
 */

const connectMs = 10_000;
// The daemon keeps deadlines. This is how much longer a silent one is waited for.
const graceMs = 5000;
const longestTimerMs = 2 ** 31 - 1;
const firstPauseMs = 50;
const longestPauseMs = 2000;

/** The connection that outlasts its sockets. */
export class Connection {
  /** @type {Link | undefined} */
  link;
  callbacks = new Callbacks();
  ledger = new Ledger(() => this.#sendReleases());
  /** @type {Set<Subscriber>} */
  subscriptions = new Set();
  /** @type {Map<unknown, Subscriber>} */
  routes = new Map();
  /** @type {Set<Request[]>} */
  #unsent = new Set();
  /** @type {Link | undefined} */
  #dialing;
  /** @type {ReturnType<typeof setTimeout> | undefined} For the next try, its deadline, or the next beat. */
  #timer;
  #pauseMs = firstPauseMs;
  #closed = false;
  #endpoint;
  /** @type {string | undefined} */
  #token;
  /** Whether the program's function is being asked for a token, or has given one that is yet to be tried. */
  #renewal = /** @type {'none' | 'asking' | 'untried'} */ ('none');

  /** @param {{address: string, dial: Dial} & Pick<ConnectOptions, 'token' | 'heartbeatMs' | 'onConnection'>} endpoint */
  constructor(endpoint) {
    this.#endpoint = endpoint;
    if (typeof endpoint.token === 'string') this.#token = endpoint.token;
  }

  /**
   * Sends one request or one batch, once, connecting first if need be.
   * @param {Request[]} requests
   */
  submit(requests) {
    this.#unsent.add(requests);
    if (this.#closed) return this.#failUnsent(new ConnectionFailed('the client is closed'));
    for (const request of requests) if (!request.done) this.#watch(request);
    if (this.link) this.#flush(this.link);
    else if (this.#unsent.size) this.#dial();
  }

  async close() {
    this.#closed = true;
    clearTimeout(this.#timer);
    this.#failUnsent(new ConnectionFailed('the client is closed'));
    for (const subscription of this.subscriptions) subscription.close();
    // Handles in a named workspace would outlive the connection.
    this.ledger.dropAll();
    this.#sendReleases();
    const [link, dialing] = [this.link, this.#dialing];
    this.link = this.#dialing = undefined;
    dialing?.abort('the client was closed');
    await link?.close(graceMs);
  }

  /** @param {Request} request */
  #watch(request) {
    const { signal, timeoutMs } = request.options;
    const cancel = () => this.#cancel(request, new Cancelled('cancelled before it was sent', undefined, { stopped: true }));
    if (signal?.aborted) return cancel();
    if (signal) {
      signal.addEventListener('abort', cancel);
      request.cleanups.push(() => signal.removeEventListener('abort', cancel));
    }
    if (!timeoutMs) return;
    const giveUp = () => {
      const error = new TimedOut(`the daemon did not answer within ${timeoutMs} ms`, undefined, { stopped: false });
      this.#cancel(request, error);
      request.fail(error);
    };
    const watchdog = setTimeout(giveUp, Math.min(timeoutMs + graceMs, longestTimerMs));
    request.cleanups.push(() => clearTimeout(watchdog));
  }

  /**
   * @param {Request} request
   * @param {Error} ifUnsent
   */
  #cancel(request, ifUnsent) {
    this.link?.cancel(request);
    for (const requests of this.#unsent) {
      if (!requests.includes(request)) continue;
      this.#unsent.delete(requests);
      for (const member of requests) member.fail(ifUnsent);
    }
  }

  #dial() {
    if (this.link || this.#dialing || this.#closed || this.#renewal === 'asking') return;
    clearTimeout(this.#timer);
    if (this.#token === undefined && typeof this.#endpoint.token === 'function') return void this.#renew(this.#endpoint.token);
    try {
      /** @type {Link} */
      const link = new Link(this.#endpoint.dial, {
        opened: () => this.#greet(link),
        called: (message) => this.#called(link, message),
        ended: (cause) => this.#ended(link, cause),
      });
      this.#dialing = link;
      this.#timer = setTimeout(() => link.abort('it timed out'), connectMs);
    } catch (error) {
      this.#failUnsent(new ConnectionFailed(`cannot connect to ${this.#endpoint.address}: ${error}`));
    }
  }

  /** @param {() => string | Promise<string>} askForToken */
  async #renew(askForToken) {
    this.#renewal = 'asking';
    try {
      const token = await askForToken();
      if (typeof token !== 'string') throw new TypeError(`it gave ${typeof token}, not a string`);
      [this.#token, this.#renewal] = [token, 'untried'];
    } catch (error) {
      this.#renewal = 'none';
      if (error instanceof NotAllowed) return this.#giveUp(error);
      this.#failUnsent(new ConnectionFailed(`the token function failed: ${error}`));
      return this.#tryLater();
    }
    this.#dial();
  }

  /** @param {NotAllowed} error */
  #giveUp(error) {
    this.#failUnsent(error);
    for (const subscription of this.subscriptions) subscription.end(error);
  }

  /** Only a subscription is worth a connection that no request asks for. */
  #tryLater() {
    if (!this.subscriptions.size) return;
    this.#timer = setTimeout(() => this.subscriptions.size && this.#dial(), (this.#pauseMs * (1 + Math.random())) / 2);
    this.#pauseMs = Math.min(this.#pauseMs * 2, longestPauseMs);
  }

  /**
   * A tunnel accepts connections with no daemon behind it, so only an answer counts.
   * @param {Link} link
   */
  async #greet(link) {
    // A token is often a file's whole text.
    const token = this.#token?.trim();
    const mayRenew = typeof this.#endpoint.token === 'function' && this.#renewal === 'none';
    this.#renewal = 'none';
    const greeting = token === undefined ? new Request('ping') : new Request('auth', JSON.stringify({ token }));
    link.send([greeting]);
    try {
      await greeting.result();
      if (this.#dialing === link) this.#begin(link);
    } catch (error) {
      if (this.#dialing !== link) return;
      if (error instanceof NotAllowed && mayRenew) {
        this.#token = this.#dialing = undefined;
        this.#dial();
      } else if (error instanceof NotAllowed) {
        this.#giveUp(error);
      }
      link.abort(String(error));
    }
  }

  /** @param {Link} link */
  #begin(link) {
    clearTimeout(this.#timer);
    [this.link, this.#dialing, this.#pauseMs] = [link, undefined, firstPauseMs];
    for (const subscription of this.subscriptions) link.send([subscription.resumption()]);
    this.#flush(link);
    this.#beat(link);
    notify(() => this.#endpoint.onConnection?.(true));
  }

  /** @param {Link} link */
  #beat(link) {
    if (!this.#endpoint.heartbeatMs) return;
    this.#timer = setTimeout(() => this.#beat(link), Math.min(this.#endpoint.heartbeatMs, longestTimerMs));
    if (this.subscriptions.size) link.beat();
  }

  /**
   * @param {Link} link
   * @param {string} cause
   */
  #ended(link, cause) {
    if (link !== this.link && link !== this.#dialing) return;
    const wasUp = link === this.link;
    this.link = this.#dialing = undefined;
    this.routes.clear();
    clearTimeout(this.#timer);
    this.#failUnsent(new ConnectionFailed(`cannot connect to ${this.#endpoint.address}: ${cause}`));
    this.#tryLater();
    if (wasUp) notify(() => this.#endpoint.onConnection?.(false));
  }

  /** @param {Link} link */
  #flush(link) {
    this.#sendReleases();
    for (const requests of this.#unsent) link.send(requests);
    this.#unsent.clear();
  }

  /** @param {Error} error */
  #failUnsent(error) {
    for (const request of [...this.#unsent].flat()) request.fail(error);
    this.#unsent.clear();
  }

  #sendReleases() {
    if (!this.link) return;
    for (const params of this.ledger.takeReleases()) this.link.notify('release', params);
  }

  /**
   * @param {Link} link
   * @param {any} message
   */
  #called(link, message) {
    if (message.method === 'callback') this.callbacks.answer(message, (text) => link.write(text));
    else if (message.method === 'output') print(link, message.params);
    else if (message.method === 'display') display(link, message.params);
    else if (message.method === 'input') answerInput(link, message);
    else this.routes.get(message.params?.subscription)?.hear(message.params);
  }
}
