'use strict';

const { inspect, types } = require('node:util');
const native = require('./native');
const { original } = require('./spelling');

/** @typedef {{ file: string, line: number, incomplete: boolean }} Location */

/** @type {WeakMap<object, Location>} */
const locations = new WeakMap();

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

/** @type {(language: string, type: string, message: string, value: unknown, cause: unknown, report: string) => Error} */
function foreignError(language, type, message, value, cause, report) {
  const error = new ForeignError(message, cause === native.missing ? undefined : { cause });
  Error.captureStackTrace(error, foreignError);
  const ownFrames = String(error.stack).slice(`${error}`.length);
  Object.defineProperty(error, 'value', { enumerable: false });
  return Object.assign(error, { language, type, value, stack: `ForeignError: ${report}${ownFrames}` });
}

/** @type {(type: 'Error' | 'RangeError' | 'ReferenceError' | 'TypeError', message: string) => Error} */
function refusal(type, message) {
  const error = new globalThis[type](message);
  Error.captureStackTrace(error, refusal);
  return error;
}

/**
 * Stands for a jump through JavaScript's frames, such as Ruby's `break`, or for a stop that rejects a promise.
 * @param {string} message
 */
const escape = (message) => Object.assign(new Error(message), { name: 'Escape' });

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

module.exports = { describeThrown, escape, ForeignError, foreignError, refusal, syntaxError };
