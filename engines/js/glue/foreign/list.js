'use strict';

const { inspect } = require('node:util');
const native = require('../base/native');
const { Trait } = require('../base/traits');
const { handlerOf, ObjectHandler } = require('./object');

const { missing } = native;

/** An assignment past the end fills the gap with nulls, which unlike holes take room. */
const longestGap = 1 << 20;

/** @type {(key: string | symbol) => number} Negative where it is no index. */
function indexOf(key) {
  if (typeof key === 'symbol' || key.charCodeAt(0) > 57) return -1;
  const index = Number(key);
  return Number.isSafeInteger(index) && String(index) === key ? index : -1;
}

/** @type {(value: unknown) => number} */
const toInteger = (value) => Math.trunc(Number(value)) || 0;

/** @type {(name: 'copyWithin' | 'fill' | 'reverse' | 'sort') => Function} */
const rearranging = (name) =>
  /** @this {unknown} */
  function (/** @type {unknown[]} */ ...args) {
    native.revise(handlerOf(this), (items) => Reflect.apply(items[name], items, args));
    return this;
  };

/** @type {(name: keyof unknown[]) => Function} For a method that reads every item, and is to see one moment's. */
const surveying = (name) =>
  /** @this {unknown} */
  function (/** @type {unknown[]} */ ...args) {
    return Reflect.apply(Reflect.get(Array.prototype, name), native.contents(handlerOf(this)), args);
  };

/** @type {(items: unknown[], length: number) => void} */
function pad(items, length) {
  if (length - items.length > longestGap) {
    throw new RangeError(`a live list can grow by at most ${longestGap} empty items at once`);
  }
  while (items.length < length) items.push(null);
}

/** Array's own methods would take an item at a time, and other threads could come in between. */
const listNatives = {
  __proto__: Array.prototype,
  /** @param {unknown} index */
  at(index) {
    const place = toInteger(index);
    const found = Number.isSafeInteger(place) ? native.item(handlerOf(this), place) : missing;
    return found === missing ? undefined : found;
  },
  /** @type {(start?: unknown, end?: unknown) => unknown[]} */
  slice(start, end = Infinity) {
    const handler = handlerOf(this);
    const [from, to] = [toInteger(start), toInteger(end)];
    if (to < 0 || to === Infinity) return native.portion(handler, from, Infinity).slice(0, to);
    const first = from < 0 ? Math.max(native.size(handler) + from, 0) : from;
    return native.portion(handler, first, Math.max(to - first, 0));
  },
  concat: surveying('concat'),
  flat: surveying('flat'),
  join: surveying('join'),
  toReversed: surveying('toReversed'),
  toSorted: surveying('toSorted'),
  toSpliced: surveying('toSpliced'),
  with: surveying('with'),
  push(/** @type {unknown[]} */ ...items) {
    return native.insert(handlerOf(this), Infinity, items);
  },
  unshift(/** @type {unknown[]} */ ...items) {
    return native.insert(handlerOf(this), 0, items);
  },
  pop() {
    return native.splice(handlerOf(this), -1, 1, [])[0];
  },
  shift() {
    return native.splice(handlerOf(this), 0, 1, [])[0];
  },
  splice(/** @type {unknown[]} */ ...args) {
    const count = args.length === 1 ? Infinity : Math.max(toInteger(args[1]), 0);
    return native.splice(handlerOf(this), toInteger(args[0]), count, args.slice(2));
  },
  copyWithin: rearranging('copyWithin'),
  fill: rearranging('fill'),
  reverse: rearranging('reverse'),
  sort: rearranging('sort'),
  [inspect.custom]() {
    return native.contents(handlerOf(this));
  },
};

exports.ListHandler = class ListHandler extends ObjectHandler {
  get natives() {
    return listNatives;
  }

  /** @param {string} key */
  read(key) {
    const index = indexOf(key);
    if (index >= 0) return native.get(this, index);
    if (key === 'length') return native.size(this);
    return this.traits & Trait.plain || key === 'then' ? missing : native.get(this, key);
  }

  /** @param {string | symbol} key */
  readNative(key) {
    return Reflect.get(listNatives, key);
  }

  /** @type {(target: object, key: string | symbol, value: any) => boolean} */
  set(target, key, value) {
    if (key === 'length') return this.#resize(Array(Number(value)).length);
    const index = indexOf(key);
    if (index < 0) return super.set(target, key, value);
    if (index === 0 || index <= native.size(this)) {
      native.set(this, index, value);
    } else {
      native.revise(this, (items) => {
        pad(items, index);
        items[index] = value;
      });
    }
    return true;
  }

  /** @param {number} length */
  #resize(length) {
    if (length === 0 || length <= native.size(this)) {
      native.splice(this, length, Infinity, []);
    } else {
      native.revise(this, (items) => {
        pad(items, length);
        items.length = length;
      });
    }
    return true;
  }

  /** @type {(target: object, key: string | symbol) => boolean} */
  has(_, key) {
    const index = indexOf(key);
    if (index >= 0) return index < native.size(this);
    return key in listNatives || (typeof key === 'string' && this.read(key) !== missing);
  }

  /** @type {(target: object, key: string | symbol) => boolean} As in an Array, the other items keep their places. */
  deleteProperty(target, key) {
    if (indexOf(key) >= 0 && this.has(target, key)) native.set(this, indexOf(key), null);
    return key !== 'length';
  }

  ownKeys() {
    return [...Array.from({ length: native.size(this) }, (_, index) => String(index)), 'length'];
  }

  /** @type {(target: object, key: string | symbol) => PropertyDescriptor | undefined} */
  getOwnPropertyDescriptor(_, key) {
    if (key === 'length') return { value: native.size(this), writable: true };
    const value = indexOf(key) < 0 ? missing : native.get(this, indexOf(key));
    return value === missing ? undefined : { value, writable: true, enumerable: true, configurable: true };
  }

  getPrototypeOf() {
    return Array.prototype;
  }
};
