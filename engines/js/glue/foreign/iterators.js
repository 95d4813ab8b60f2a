'use strict';
// JavaScript's iterator protocols over another language's iterators and generators.

const { passingError, ownError } = require('../base/errors');
const native = require('../base/native');

const { handlerOf, missing } = native;

/** @typedef {import('../base/types').Holder} Handler */

/** @type {(step: [done: boolean, value: unknown]) => IteratorResult<unknown>} */
const resultOf = ([done, value]) => (done ? { done, value: value ?? undefined } : { done, value });

/** @type {(iterator: Handler, sent: unknown) => IteratorResult<unknown>} One that is no generator ignores `sent`. */
function advance(iterator, sent) {
  const step = sent === undefined ? missing : native.operate(iterator, 'send', sent);
  if (step !== missing) return resultOf(step);
  const value = native.next(iterator);
  return value === missing ? { done: true, value: undefined } : { done: false, value };
}

/** @type {(iterator: Handler, value: unknown) => IteratorResult<unknown>} */
function end(iterator, value) {
  native.close(iterator);
  return { done: true, value };
}

/** @type {(iterator: Handler, error: unknown) => IteratorResult<unknown>} */
function raise(iterator, error) {
  const step = passingError(iterator, 'raise', error);
  if (step !== missing) return resultOf(step);
  native.close(iterator);
  throw error;
}

/** @type {Record<string, (argument: unknown) => unknown>} With a proxy as `this`. They win over the owner's methods. */
const stepping = {
  next(sent) {
    return advance(handlerOf(this), sent);
  },
  return(value) {
    return end(handlerOf(this), value);
  },
  throw(error) {
    return raise(handlerOf(this), error);
  },
};

class ForeignIterator extends /** @type {new () => object} */ (/** @type {unknown} */ (Iterator)) {
  #iterator;

  /** @param {Handler} iterator */
  constructor(iterator) {
    super();
    this.#iterator = iterator;
  }

  /** @param {unknown} [sent] */
  next(sent) {
    return advance(this.#iterator, sent);
  }

  /** @param {unknown} [value] */
  return(value) {
    return end(this.#iterator, value);
  }

  /** @param {unknown} [error] */
  throw(error) {
    return raise(this.#iterator, error);
  }
}

/** @this {unknown} */
function iterate() {
  const iterator = native.iterate(handlerOf(this));
  // An object of this process may hand out one of JavaScript's own.
  return handlerOf(iterator) ? new ForeignIterator(handlerOf(iterator)) : Iterator.from(iterator);
}

/** @type {(source: Handler, sent: unknown) => Promise<[boolean, unknown]> | undefined} */
function sendAsync(source, sent) {
  const step = sent === undefined ? missing : native.operate(source, 'send', sent);
  return step === missing ? undefined : step;
}

/** @type {(source: Handler, error: unknown) => Promise<[boolean, unknown]>} */
async function raiseAsync(source, error) {
  const step = passingError(source, 'raise', error);
  if (step === missing) throw error;
  try {
    return await step;
  } catch (failure) {
    throw ownError(failure, error);
  }
}

/** @this {unknown} Being a generator itself, it takes overlapping calls in turn. */
async function* iterateAsync() {
  const source = handlerOf(this);
  const iterator = handlerOf(native.iterateAsync(source));
  let isOpen = false;
  /** @type {Promise<[boolean, unknown]> | undefined} */
  let resumed;
  try {
    while (true) {
      const step = await (resumed ?? native.next(iterator));
      const [done, value] = resumed ? step : [step.length === 0, step[0]];
      isOpen = !done;
      if (done) return value ?? undefined;
      try {
        resumed = sendAsync(source, yield value);
      } catch (error) {
        resumed = raiseAsync(source, error);
      }
    }
  } finally {
    if (isOpen) native.close(iterator);
  }
}

/** @type {WeakMap<object, AsyncGenerator>} */
const generators = new WeakMap();

/** @type {Record<string, (argument: unknown) => unknown>} As `stepping`, except that the owner's methods win. */
const steppingAsync = Object.fromEntries(
  /** @type {const} */ (['next', 'return', 'throw']).map((name) => [
    name,
    /** @this {object} */
    function (/** @type {unknown} */ argument) {
      return generators.getOrInsertComputed(this, () => iterateAsync.call(this))[name](argument);
    },
  ]),
);

module.exports = { iterate, iterateAsync, stepping, steppingAsync };
