'use strict';
// Entering and leaving context managers and disposables, of any language.

const { inspect, types } = require('node:util');
const { isJump, passingError } = require('../base/errors');
const native = require('../base/native');

const { missing } = native;

/** @typedef {{ error: unknown } | undefined} Failure */

/**
 * @typedef {object} Opened
 * @property {any} value What the block gets, or if it `isAsync` a promise of that.
 * @property {boolean} isAsync
 * @property {(failure: Failure) => any} leave Gives whether the failure is swallowed, or a promise of that.
 */

/** @type {(handler: import('../base/types').Holder, operator: string, failure: Failure) => any} */
const leaveAbroad = (handler, operator, failure) =>
  failure && !isJump(failure.error)
    ? passingError(handler, operator, failure.error)
    : native.operate(handler, operator);

/** @type {(handler: import('../base/types').Holder) => Opened | undefined} */
function openForeign(handler) {
  const value = native.operate(handler, 'enter');
  if (value === missing) return undefined;
  return { value, isAsync: false, leave: (failure) => leaveAbroad(handler, 'leave', failure) };
}

/** @type {typeof openForeign} */
function openForeignAsync(handler) {
  const value = native.operate(handler, 'enter_async');
  if (value === missing) return undefined;
  return { value, isAsync: true, leave: (failure) => leaveAbroad(handler, 'leave_async', failure) };
}

/** @type {(resource: any, allowsAsync: boolean) => Opened | undefined} */
function openOwn(resource, allowsAsync) {
  if (Object(resource) !== resource) return undefined;
  const disposeAsync = allowsAsync ? resource[Symbol.asyncDispose] : undefined;
  const dispose = disposeAsync ?? resource[Symbol.dispose];
  if (typeof dispose !== 'function') return undefined;
  const leave = disposeAsync ? async () => void (await dispose.call(resource)) : () => void dispose.call(resource);
  return { value: resource, isAsync: false, leave };
}

/** @type {(manager: any, manner: 'sync' | 'syncFirst' | 'asyncFirst') => Opened} */
function open(manager, manner) {
  const handler = native.handlerOf(manager);
  const isForeign = handler && !handler.defines(Symbol.dispose) && !handler.defines(Symbol.asyncDispose);
  const opened = !isForeign
    ? openOwn(manager, manner !== 'sync')
    : manner === 'asyncFirst'
      ? (openForeignAsync(handler) ?? openForeign(handler))
      : (openForeign(handler) ?? (manner === 'sync' ? undefined : openForeignAsync(handler)));
  if (opened) return opened;
  const hint = manner === 'sync' ? '; one that is asynchronous needs await using' : '';
  throw new TypeError(`${inspect(manager)} cannot be disposed of: it is no context manager or disposable${hint}`);
}

/** @type {(swallowed: unknown, failure: Failure) => boolean} */
const goesOn = (swallowed, failure) => failure !== undefined && (swallowed !== true || isJump(failure.error));

/** @type {(value: any) => boolean} */
const isPending = (value) => typeof value?.then === 'function';

/** @type {(opened: Opened, failure: Failure, result?: unknown) => unknown} */
function conclude({ leave }, failure, result) {
  /** @param {unknown} swallowed */
  function judge(swallowed) {
    if (goesOn(swallowed, failure)) throw failure?.error;
    return result;
  }
  const left = leave(failure);
  return isPending(left) ? left.then(judge) : judge(left);
}

/** @type {(opened: Opened, value: unknown, body: Function) => unknown} */
function runWithin(opened, value, body) {
  let result;
  try {
    result = body(value);
  } catch (error) {
    return conclude(opened, { error });
  }
  if (!isPending(result)) return conclude(opened, undefined, result);
  return Promise.resolve(result).then(
    (settled) => conclude(opened, undefined, settled),
    (error) => conclude(opened, { error }),
  );
}

/** @type {(manager: unknown, body: unknown) => unknown} `koine.with`. A promise, if either is asynchronous. */
function within(manager, body) {
  if (typeof body !== 'function') throw new TypeError(`koine.with takes a function, not ${inspect(body)}`);
  const opened = open(manager, types.isAsyncFunction(body) ? 'asyncFirst' : 'syncFirst');
  if (!opened.isAsync) return runWithin(opened, opened.value, body);
  return opened.value.then((/** @type {unknown} */ value) => runWithin(opened, value, body));
}

/** What the `using` declarations of one rewritten block have opened. See source/using.js. */
class Resources {
  /** Whether an `await using` has run. */
  awaits = false;
  /** @type {any} The value of the latest of those. */
  latest;
  /** @type {{ leave: Opened['leave'], isAwaited: boolean }[]} */
  #open = [];
  /** @type {Opened | undefined} */
  #entering;
  /** @type {Failure} */
  #failure;

  /** @param {unknown} resource */
  use(resource) {
    if (resource === null || resource === undefined) return resource;
    const { value, leave } = open(resource, 'sync');
    this.#open.push({ leave, isAwaited: false });
    return value;
  }

  /** @type {(resource: unknown) => boolean} Whether `enterAsync` has to follow. */
  useAsync(resource) {
    this.awaits = true;
    this.latest = resource;
    if (resource === null || resource === undefined) return false;
    this.#entering = open(resource, 'asyncFirst');
    if (!this.#entering.isAsync) this.#entered(this.#entering.value);
    return this.#entering.isAsync;
  }

  async enterAsync() {
    this.#entered(await this.#entering?.value);
  }

  /** @param {unknown} value */
  #entered(value) {
    this.latest = value;
    this.#open.push({ leave: /** @type {Opened} */ (this.#entering).leave, isAwaited: true });
  }

  /** @param {unknown} error The block's, or that of leaving. */
  fail(error) {
    const earlier = this.#failure;
    const suppresses = earlier && earlier.error !== error;
    this.#failure = {
      error: suppresses ? new SuppressedError(error, earlier.error, 'An error was suppressed during disposal') : error,
    };
  }

  close() {
    for (const { leave } of this.#open.reverse()) {
      try {
        this.#left(leave(this.#failure));
      } catch (error) {
        this.fail(error);
      }
    }
    if (this.#failure) throw this.#failure.error;
  }

  async closeAsync() {
    for (const { leave, isAwaited } of this.#open.reverse()) {
      try {
        this.#left(isAwaited ? await leave(this.#failure) : leave(this.#failure));
      } catch (error) {
        this.fail(error);
      }
    }
    if (this.#failure) throw this.#failure.error;
  }

  /** @param {unknown} swallowed */
  #left(swallowed) {
    if (!goesOn(swallowed, this.#failure)) this.#failure = undefined;
  }
}

module.exports = { Resources, within };
