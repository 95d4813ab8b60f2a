'use strict';

const { inspect } = require('node:util');
const native = require('../base/native');
const { handlerOf, ObjectHandler } = require('./object');

const { missing } = native;

/** @type {(proxy: unknown) => Map<unknown, unknown>} */
function snapshot(proxy) {
  const contents = native.contents(handlerOf(proxy));
  return contents instanceof Map ? contents : new Map(Object.entries(contents));
}

/** Map's methods, which also reach the keys that are no strings. A key of the same name wins over each. */
const mapNatives = {
  get size() {
    return native.size(handlerOf(this));
  },
  /** @param {unknown} key */
  get(key) {
    const found = native.get(handlerOf(this), key);
    return found === missing ? undefined : found;
  },
  /** @type {(key: unknown, value: unknown) => unknown} */
  set(key, value) {
    native.set(handlerOf(this), key, value);
    return this;
  },
  /** @param {unknown} key */
  has(key) {
    return native.has(handlerOf(this), key);
  },
  /** @param {unknown} key */
  delete(key) {
    return native.remove(handlerOf(this), key);
  },
  clear() {
    native.clear(handlerOf(this));
  },
  keys() {
    return native.keys(handlerOf(this)).values();
  },
  values() {
    return snapshot(this).values();
  },
  entries() {
    return snapshot(this).entries();
  },
  /** @type {(visit: Function, receiver?: unknown) => void} */
  forEach(visit, receiver) {
    for (const [key, value] of snapshot(this)) visit.call(receiver, value, key, this);
  },
  [Symbol.iterator]() {
    return snapshot(this).entries();
  },
  [inspect.custom]() {
    return native.contents(handlerOf(this));
  },
};

exports.MapHandler = class MapHandler extends ObjectHandler {
  get natives() {
    return mapNatives;
  }

  dataKeys() {
    return native.keys(this);
  }

  /** @param {string} key */
  read(key) {
    return native.get(this, key);
  }

  /** @type {(key: string | symbol, receiver: unknown) => unknown} */
  readNative(key, receiver) {
    return key === '__proto__' ? undefined : Reflect.get(mapNatives, key, receiver);
  }

  /** @type {(target: object, key: string | symbol) => boolean} A library that asks for an iterator expects a sequence. */
  has(target, key) {
    return key !== Symbol.iterator && super.has(target, key);
  }

  /** @type {(target: object, key: string | symbol) => PropertyDescriptor | undefined} */
  getOwnPropertyDescriptor(target, key) {
    try {
      const value = typeof key === 'string' ? native.get(this, key) : missing;
      return value === missing ? undefined : { value, writable: true, enumerable: true, configurable: true };
    } catch (error) {
      // Only a refusal is a plain Error. A sandbox may list a key whose value it may not have.
      if (Object.getPrototypeOf(error ?? {}) !== Error.prototype) throw error;
      return super.getOwnPropertyDescriptor(target, key);
    }
  }
};
