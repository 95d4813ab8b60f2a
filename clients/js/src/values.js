// JavaScript values to and from the protocol's tagged JSON.
import { NotConvertible } from './errors.js';
import { Place, places } from './places.js';

/** @import { Handle } from './handles.js' */

const deepest = 256;

/** @type {WeakMap<Date, string>} The text of each instant that came in, which may be finer than its Date. */
const preciseTimes = new WeakMap();

/**
 * @param {string} kind
 * @param {string} value
 */
const tagged = (kind, value) => `{"$k":"${kind}","value":"${value}"}`;

/** @param {number} number */
function writeNumber(number) {
  if (!Number.isFinite(number)) return tagged('float', String(number));
  if (Object.is(number, -0)) return '-0.0';
  // Plain digits would be read as an exact integer.
  return Number.isInteger(number) && !Number.isSafeInteger(number) ? number.toExponential() : String(number);
}

/** @param {Date} date */
function writeTime(date) {
  if (Number.isNaN(date.getTime())) throw new NotConvertible('an invalid Date cannot be sent');
  const precise = preciseTimes.get(date);
  return tagged('time', precise && Date.parse(precise) === date.getTime() ? precise : date.toISOString());
}

/** @param {Uint8Array} bytes */
export function writeBytes(bytes) {
  const chunk = 8192;
  let binary = '';
  for (let start = 0; start < bytes.length; start += chunk) {
    binary += Reflect.apply(String.fromCharCode, null, bytes.subarray(start, start + chunk));
  }
  return tagged('bytes', btoa(binary));
}

/** @param {string} base64 */
function readBytes(base64) {
  const binary = atob(base64);
  return new Uint8Array(binary.length).map((_, index) => binary.charCodeAt(index));
}

/** @param {object} object An object literal of any realm is plain. */
function isPlain(object) {
  const prototype = Object.getPrototypeOf(object);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

/** Writes JSON itself, since JSON.stringify can tell neither -0 nor a large float from an integer. */
export class Encoder {
  /** @type {Handle[]} */
  handles = [];
  #registerCallback;

  /** @param {(callback: Function) => string} registerCallback */
  constructor(registerCallback) {
    this.#registerCallback = registerCallback;
  }

  /**
   * @param {unknown} value
   * @returns {string}
   */
  write(value, depth = 0) {
    if (value === null || value === undefined) return 'null';
    if (typeof value === 'string' || typeof value === 'boolean') return JSON.stringify(value);
    if (typeof value === 'number') return writeNumber(value);
    if (typeof value === 'bigint') return tagged('int', String(value));
    if (typeof value !== 'object' && typeof value !== 'function') throw new NotConvertible('a symbol cannot be sent');
    const place = value instanceof Place ? value : places.get(value);
    if (place) return this.#reference(place);
    if (typeof value === 'function') return JSON.stringify({ $k: 'callback', id: this.#registerCallback(value) });
    if (value instanceof Date) return writeTime(value);
    if (value instanceof Uint8Array) return writeBytes(value);
    if (value instanceof ArrayBuffer) return writeBytes(new Uint8Array(value));
    if (depth >= deepest) throw new NotConvertible(`the value contains itself, or is nested more than ${deepest} deep`);
    if (Array.isArray(value) || value instanceof Set) return `[${Array.from(value, (item) => this.write(item, depth + 1))}]`;
    if (value instanceof Map) return this.#map([...value], depth);
    if (isPlain(value)) return this.#map(Object.entries(value), depth);
    throw new NotConvertible(`a ${value.constructor?.name} cannot be sent: only data, functions and proxies can`);
  }

  /**
   * @param {[unknown, unknown][]} entries
   * @param {number} depth
   */
  #map(entries, depth) {
    if (entries.every(([key]) => typeof key === 'string' && key !== '$k')) {
      return `{${entries.map(([key, item]) => `${JSON.stringify(key)}:${this.write(item, depth + 1)}`)}}`;
    }
    return `{"$k":"map","value":[${entries.map((entry) => this.write(entry, depth))}]}`;
  }

  /** @param {Place} place */
  #reference(place) {
    const { handle, earlier } = place.root;
    if (place.path.length || !(handle || earlier)) throw new NotConvertible(`${place} is a place, not a value: read it first`);
    if (!handle) return JSON.stringify({ $k: 'result', of: earlier });
    this.handles.push(handle);
    return JSON.stringify({ $k: 'ref', id: handle.id });
  }
}

/**
 * @param {any} json
 * @param {(tag: any) => unknown} makeProxy
 * @returns {any}
 */
export function decode(json, makeProxy) {
  if (json === null || typeof json !== 'object') return json;
  if (Array.isArray(json)) return json.map((item) => decode(item, makeProxy));
  switch (json.$k) {
    case 'ref':
      return makeProxy(json);
    case 'int':
      return BigInt(json.value);
    case 'float':
      return Number(json.value);
    case 'bytes':
      return readBytes(json.value);
    case 'time': {
      const date = new Date(json.value);
      preciseTimes.set(date, json.value);
      return date;
    }
    case 'map': {
      const map = new Map(decode(json.value, makeProxy));
      if (map.size !== json.value.length) throw new NotConvertible('two keys of a map are the same key in JavaScript');
      return [...map.keys()].every((key) => typeof key === 'string') ? Object.fromEntries(map) : map;
    }
    default:
      return Object.fromEntries(Object.entries(json).map(([key, item]) => [key, decode(item, makeProxy)]));
  }
}
