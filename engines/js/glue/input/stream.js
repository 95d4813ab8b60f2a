'use strict';
// A Readable reads ahead, and a person must not be asked for a line that nobody wants. So this one looks at who listens.

const { Readable } = require('node:stream');
const native = require('../base/native');
const { openReader } = require('./reader');

/** @typedef {InstanceType<typeof import('./reader').Reader>} Reader */
/** @typedef {import('node:events').EventEmitter} Emitter */
/** @typedef {[emitter: Emitter, event: string, listener: (...args: any[]) => void]} Listening */
/** @typedef {{ prompt: string, isOpen(): boolean, withdraw(): void, fail(error?: unknown): boolean }} Question */

/** @type {WeakSet<Function>} Listeners that take what comes, and ask for nothing. */
const passive = new WeakSet();

/** @type {(object: any, name: PropertyKey, value: unknown) => void} */
const override = (object, name, value) =>
  void Object.defineProperty(object, name, { value, writable: true, configurable: true });

/** @type {(emitter: Emitter, events: string[]) => Promise<void>} It listens only until then. */
function firstOf(emitter, events) {
  return new Promise((resolve) => {
    function wake() {
      for (const event of events) emitter.off(event, wake);
      resolve();
    }
    for (const event of events) emitter.on(event, wake);
  });
}

/** What one request wants of a stream. */
class Demand {
  /** @type {Listening[]} */
  listeners = [];
  /** @type {Question | undefined} */
  question;
  /** Whether it has only ever listened for the end. */
  drains = true;
  isReviewDue = false;
  isAsking = false;

  /** @param {Reader} reader */
  constructor(reader) {
    this.reader = reader;
  }

  /** @param {Readable} stream */
  wantsLine(stream) {
    if (stream.destroyed || !this.reader.isOpen) return false;
    this.listeners = this.listeners.filter(([emitter, event, listener]) => emitter.listenerCount(event, listener) > 0);
    const events = this.listeners.filter(([, , listener]) => !passive.has(listener)).map(([, event]) => event);
    if (events.includes('readable')) return true;
    if (!stream.readableFlowing) return false;
    return Boolean(this.question?.isOpen()) || events.some((event) => event !== 'end' || this.drains);
  }

  /** Another request takes the stream over. */
  withdraw() {
    this.question?.withdraw();
    if (!native.isStopped(this.reader.activity)) return;
    for (const [emitter, event, listener] of this.listeners) emitter.off(event, listener);
  }
}

/** A request's `process.stdin`. A readline interface takes it along into later requests. */
class Input extends Readable {
  fd = 0;
  /** The next listener for data is that of a readline interface, which asks in its own way. */
  expectsInterface = false;
  /** @type {Demand | undefined} */
  #demand;
  #hasRoom = false;

  constructor() {
    super({ highWaterMark: 0 });
    this.watch(this, ['data', 'readable', 'keypress', 'end']);
  }

  /** @type {(emitter: Emitter, events: string[]) => void} Its listeners for those want lines. */
  watch(emitter, events) {
    for (const name of ['on', 'addListener', 'prependListener']) {
      const add = Reflect.get(emitter, name);
      override(emitter, name, (/** @type {string} */ event, /** @type {any} */ listener) => {
        add.call(emitter, event, listener);
        if (events.includes(event)) this.#note([emitter, event, listener]);
        return emitter;
      });
    }
    for (const name of ['off', 'removeListener', 'removeAllListeners', 'pause', 'resume']) {
      this.reviewAfter(emitter, name);
    }
  }

  /** @type {(object: any, name: PropertyKey) => void} */
  reviewAfter(object, name) {
    const method = object[name];
    override(object, name, (/** @type {unknown[]} */ ...args) => {
      this.#reviewSoon();
      return method.apply(object, args);
    });
  }

  /** @returns {Demand | undefined} That of the running request, if it takes input. */
  claim() {
    const reader = openReader();
    if (!reader) return undefined;
    if (this.#demand?.reader !== reader) {
      this.#demand?.withdraw();
      const demand = (this.#demand = new Demand(reader));
      reader.wishes.add(() => this.#demand === demand && demand.wantsLine(this));
    }
    this.#reviewSoon();
    return this.#demand;
  }

  /** @param {Listening} listening */
  #note(listening) {
    const demand = this.claim();
    const [, event] = listening;
    if (demand && event !== 'end') demand.drains = false;
    if (this.expectsInterface && event === 'data') this.expectsInterface = false;
    else demand?.listeners.push(listening);
  }

  /** An immediate comes after the promise jobs in which a script stops listening, or puts its next question. */
  #reviewSoon() {
    const demand = this.#demand;
    if (!demand || demand.isReviewDue || demand.reader !== openReader()) return;
    demand.isReviewDue = true;
    setImmediate(() => {
      demand.isReviewDue = false;
      if (demand === this.#demand && this.#hasRoom && !demand.isAsking && demand.wantsLine(this)) this.#ask(demand);
      demand.reader.onChange?.();
    });
  }

  /** @param {Demand} demand */
  #ask(demand) {
    const { reader, question } = demand;
    demand.isAsking = true;
    reader.read(question?.isOpen() ? question.prompt : '').then(
      // What a listener throws is then an uncaught error, and no rejection.
      (line) => process.nextTick(() => this.#receive(demand, line)),
      (error) => {
        demand.isAsking = false;
        if (reader.isOpen && !demand.question?.fail(error)) this.destroy(error);
      },
    );
  }

  /** @type {(demand: Demand, line: Buffer | null) => void} */
  #receive(demand, line) {
    demand.isAsking = false;
    if (demand !== this.#demand || !demand.wantsLine(this)) return void (line && demand.reader.unread(line));
    const { question } = demand;
    demand.question = undefined;
    if (!line) question?.fail();
    this.#hasRoom = false;
    this.#reviewSoon();
    // readline leaves a question unanswered by a last line that has no line end.
    this.push(line && question?.isOpen() && !line.includes('\n') ? Buffer.concat([line, Buffer.from('\n')]) : line);
  }

  /** @type {(event: string | symbol, ...args: any[]) => boolean} What a listener throws would end a program. */
  emit(event, ...args) {
    try {
      return super.emit(event, ...args);
    } catch (error) {
      const fail = openReader()?.fail;
      if (!fail || process.listenerCount('uncaughtException') > 0) throw error;
      fail(error);
      return true;
    }
  }

  _read() {
    this.#hasRoom = true;
    this.#reviewSoon();
  }

  /** @type {Readable['_destroy']} */
  _destroy(error, done) {
    this.#demand?.question?.fail();
    this.#reviewSoon();
    done(error);
  }

  /** @returns {AsyncGenerator<any, undefined>} */
  async *[Symbol.asyncIterator]() {
    while (!this.destroyed) {
      const chunk = this.read();
      if (chunk === null) await firstOf(this, ['readable', 'close', 'error']);
      else yield chunk;
    }
    if (this.errored) throw this.errored;
  }

  ref() {
    return this;
  }

  unref() {
    return this;
  }
}

module.exports = { firstOf, Input, override, passive };
