import { ConnectionLost } from './errors.js';
import { Request } from './request.js';

/** @typedef {{write(text: string): void, close(): void, abort(): void}} Channel */
/** @typedef {(events: {opened(): void, received(text: string): void, ended(cause: string): void}) => Channel} Dial */
/** @typedef {{opened(): void, called(message: any): void, ended(cause: string): void}} LinkEvents */

const mostSilentBeats = 3;

/** One socket's life: its messages, and the requests that wait on it. */
export class Link {
  /** @type {Map<number, Request>} */
  pending = new Map();
  #channel;
  #events;
  #farewell = '';
  #ended = false;
  #silentBeats = 0;
  #closed = () => {};

  /**
   * @param {Dial} dial
   * @param {LinkEvents} events
   */
  constructor(dial, events) {
    this.#events = events;
    this.#channel = dial({
      opened: events.opened,
      received: (text) => this.#read(text),
      ended: (cause) => this.#end(this.#farewell || cause || 'the daemon closed it'),
    });
  }

  /** @param {string} text */
  write(text) {
    if (!this.#ended && !this.#farewell) this.#channel.write(text);
  }

  /**
   * @param {string} method
   * @param {object} params
   */
  notify(method, params) {
    this.write(JSON.stringify({ jsonrpc: '2.0', method, params }));
  }

  /** @param {Request[]} requests */
  send(requests) {
    for (const request of requests) this.pending.set(request.id, request);
    this.write(requests[0].batch ? `[${requests.map((request) => request.text)}]` : requests[0].text);
  }

  /** @param {Request} request */
  cancel({ id }) {
    if (this.pending.has(id)) this.notify('cancel', { id });
  }

  /** A network can fail with no word to either end, so a quiet daemon is asked for one. */
  beat() {
    if (++this.#silentBeats > mostSilentBeats) this.abort('the daemon fell silent');
    else if (this.#silentBeats > 1) this.send([new Request('ping')]);
  }

  /** @param {string} cause */
  abort(cause) {
    this.#farewell ||= cause;
    this.#channel.abort();
  }

  /** @param {number} patienceMs */
  async close(patienceMs) {
    // Over TCP, the daemon would take the end of input for a half-close and go on working.
    for (const request of [...this.pending.values()].reverse()) {
      if (request.options.workspace === undefined) this.cancel(request);
    }
    this.#farewell = 'the client was closed';
    const deadline = setTimeout(() => this.#channel.abort(), patienceMs);
    await new Promise((resolve) => {
      this.#closed = () => resolve(undefined);
      this.#channel.close();
    });
    clearTimeout(deadline);
  }

  /** @param {string} cause */
  #end(cause) {
    if (this.#ended) return;
    this.#ended = true;
    this.#events.ended(cause);
    for (const request of this.pending.values()) {
      request.fail(new ConnectionLost(`the connection ended (${cause}); the request may have run`));
    }
    this.pending.clear();
    this.#closed();
  }

  /** @param {string} text */
  #read(text) {
    if (this.#ended) return;
    this.#silentBeats = 0;
    let parsed;
    try {
      parsed = JSON.parse(text);
    } catch {
      return this.abort(`what answers is no Koine listener of this kind: it sent '${text.slice(0, 60).trim()}'`);
    }
    for (const message of Array.isArray(parsed) ? parsed : [parsed]) {
      if (message.method) this.#events.called(message);
      else if (this.pending.has(message.id)) this.#answer(message.id, message);
      else if (message.error) this.#refused(message);
    }
  }

  /**
   * @param {number} id
   * @param {object} reply
   */
  #answer(id, reply) {
    const request = this.pending.get(id);
    this.pending.delete(id);
    request?.answer(reply);
  }

  /**
   * The daemon refused a whole message, and could name no request.
   * @param {{error: {message: string}}} reply
   */
  #refused(reply) {
    if (!reply.error.message.includes('max-batch')) return this.abort(reply.error.message);
    // If any batch is past the limit, the longest is.
    const batches = [...this.pending.values()].map((request) => request.batch ?? []);
    for (const { id } of batches.reduce((a, b) => (b.length > a.length ? b : a), [])) this.#answer(id, reply);
  }
}
