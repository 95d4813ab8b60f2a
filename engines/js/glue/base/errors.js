'use strict';

const { inspect, types } = require('node:util');
const native = require('./native');
const { original } = require('./spelling');

/** @typedef {{ file: string, line: number, incomplete: boolean }} Location */

/** @type {WeakMap<object, Location>} */
const locations = new WeakMap();
/** @type {WeakSet<Error>} */
const jumps = new WeakSet();

/** An exception of another language. */
class ForeignError extends Error {
  language = '';
  type = '';
  /** @type {unknown} What was thrown, live. */
  value;

  static {
    Object.defineProperty(this.prototype, 'name', { value: 'ForeignError', writable: true, configurable: true });
  }
}

const behindAttributes = Object.create(ForeignError.prototype);

/** The traps of a link in an error's chain of prototypes, which shows the attributes of what was thrown. */
class Attributes {
  /** @param {import('./types').Holder} thrown */
  constructor(thrown) {
    this.thrown = thrown;
  }

  /** @param {string | symbol} key Ruby's exceptions have a `then` and a `cause`, which mean other things here. */
  #find(key) {
    if (typeof key === 'symbol' || key in behindAttributes || key === 'then' || key === 'cause') return native.missing;
    try {
      return native.get(this.thrown, key);
    } catch (error) {
      // An error can still be looked at once its process is gone.
      if (error instanceof ForeignError && error.type === 'WorkspaceEnded') return native.missing;
      throw error;
    }
  }

  /** @type {(link: object, key: string | symbol, error: unknown) => unknown} */
  get(link, key, error) {
    const found = this.#find(key);
    return found === native.missing ? Reflect.get(link, key, error) : found;
  }

  /** @type {(link: object, key: string | symbol) => boolean} */
  has(link, key) {
    return key in link || this.#find(key) !== native.missing;
  }
}

/** @type {(language: string, type: string, message: string, value: unknown, cause: unknown, report: string) => Error} */
function foreignError(language, type, message, value, cause, report) {
  const error = new ForeignError(message, cause === native.missing ? undefined : { cause });
  Error.captureStackTrace(error, foreignError);
  const ownFrames = String(error.stack).slice(`${error}`.length);
  Object.defineProperty(error, 'value', { enumerable: false });
  Object.assign(error, { language, type, value, stack: `ForeignError: ${report}${ownFrames}` });
  const thrown = native.handlerOf(value);
  return thrown ? Object.setPrototypeOf(error, new Proxy(behindAttributes, new Attributes(thrown))) : error;
}

/** @type {(error: unknown) => unknown} The exception that a ForeignError stands for, and anything else as it is. */
const originalOf = (error) => (error instanceof ForeignError && native.handlerOf(error.value) ? error.value : error);

/** @type {(failure: unknown, error: unknown) => unknown} `error` itself, if `failure` is only that coming back. */
const ownError = (failure, error) =>
  failure instanceof ForeignError && failure.value === originalOf(error) ? error : failure;

/** @type {(handler: import('./types').Holder, operator: string, error: unknown) => any} For one that takes an error. */
function passingError(handler, operator, error) {
  try {
    // A null operand would say that there is none.
    return native.operate(handler, operator, originalOf(error) ?? String(error));
  } catch (failure) {
    throw ownError(failure, error);
  }
}

/** @type {(type: 'Error' | 'RangeError' | 'ReferenceError' | 'TypeError', message: string) => Error} */
function refusal(type, message) {
  const error = new globalThis[type](message);
  Error.captureStackTrace(error, refusal);
  return error;
}

/**
 * Stands for a jump through JavaScript's frames, such as Ruby's `break`, or for a stop that rejects a promise.
 * @type {(message: string, isJump: boolean) => Error}
 */
function escape(message, isJump) {
  const error = Object.assign(new Error(message), { name: 'Escape' });
  if (isJump) jumps.add(error);
  return error;
}

/** @type {(thrown: any) => boolean} */
const isJump = (thrown) => jumps.has(thrown);

/** @type {(message: string, location: Location) => SyntaxError} */
function syntaxError(message, location) {
  const error = new SyntaxError(message);
  error.stack = `${error}\n    at ${location.file}:${location.line}`;
  locations.set(error, location);
  return error;
}

/** @param {any} error */
function typeOfError(error) {
  const className = error.constructor?.name;
  const named = Object.hasOwn(error, 'name') || !className || className === 'DOMException';
  return String(named ? error.name : className);
}

/** @type {(thrown: any) => { type: string, message: string, cause?: unknown } & Partial<Location>} */
function describeThrown(thrown) {
  if (Object(thrown) !== thrown) return { type: thrown === null ? 'null' : typeof thrown, message: String(thrown) };
  try {
    if (types.isNativeError(thrown) || thrown instanceof Error) {
      const message = original(String(thrown.message));
      return { type: typeOfError(thrown), message, cause: thrown.cause, ...locations.get(thrown) };
    }
    const { message } = thrown;
    return {
      type: String(thrown.constructor?.name || 'Object'),
      message: typeof message === 'string' ? message : inspect(thrown),
    };
  } catch {
    return { type: 'Object', message: 'an object that throws when it is read' };
  }
}

module.exports = {
  describeThrown,
  escape,
  ForeignError,
  foreignError,
  isJump,
  originalOf,
  ownError,
  passingError,
  refusal,
  syntaxError,
};
