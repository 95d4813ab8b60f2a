'use strict';

const { inspect } = require('node:util');
const native = require('../base/native');
const { Trait } = require('../base/traits');

const { missing } = native;

/** @type {(proxy: unknown) => ObjectHandler} */
const handlerOf = native.handlerOf;

/** @type {(proxy: unknown) => IteratorResult<unknown>} */
function advance(proxy) {
  const value = native.next(handlerOf(proxy));
  return value === missing ? { done: true, value: undefined } : { done: false, value };
}

/** The iterator protocol, with a proxy as `this`. These win over the owner's methods of the same names. */
const stepping = {
  next() {
    return advance(this);
  },
  /** @param {unknown} value */
  return(value) {
    native.close(handlerOf(this));
    return { done: true, value };
  },
};

/** What JavaScript expects of any object, with a proxy as `this`. The owner's members win over these. */
const objectNatives = {
  toString() {
    const text = native.operate(handlerOf(this), 'to_text');
    return text === missing ? native.display(handlerOf(this)) : text;
  },
  /** @param {string} hint */
  [Symbol.toPrimitive](hint) {
    const handler = handlerOf(this);
    if (hint === 'number') {
      const number = native.operate(handler, 'to_real');
      return number === missing ? objectNatives.toString.call(this) : number;
    }
    const text = objectNatives.toString.call(this);
    // An array of numbers may offer the conversion too, and then refuse it.
    const mayBeNumber = hint === 'default' && (!(handler.traits & Trait.iterable) || /^-?\d+$/.test(text));
    const number = mayBeNumber ? native.operate(handler, 'to_real') : missing;
    if (number === missing) return text;
    // `+` does not say whether it adds or joins, so the result must be right for both.
    if (text === String(number)) return number;
    throw new TypeError(`${inspect(this)} could stand for a number or for text here: write Number(x) or String(x)`);
  },
  [Symbol.dispose]() {
    if (native.operate(handlerOf(this), 'leave') === missing)
      throw new TypeError(`${inspect(this)} cannot be disposed of`);
  },
  [inspect.custom]() {
    return native.display(handlerOf(this));
  },
};

/** @this {unknown} */
function iterate() {
  const iterator = native.iterate(handlerOf(this));
  return Iterator.from({ next: () => advance(iterator), return: stepping.return.bind(iterator) });
}

/** @this {unknown} */
async function* iterateAsync() {
  const iterator = handlerOf(native.iterateAsync(handlerOf(this)));
  let step;
  try {
    while ((step = await native.next(iterator)).length > 0) yield step[0];
  } finally {
    if (step?.length > 0) native.close(iterator);
  }
}

/** The traps of a proxy of another language's object. C++ keeps that object in the handler. */
class ObjectHandler extends native.Holder {
  /** @param {number} traits */
  constructor(traits) {
    super();
    this.traits = traits;
  }

  /** @returns {object} Where the names come from that the owner does not have. */
  get natives() {
    return objectNatives;
  }

  /** @type {(key: string) => unknown} The owner's member, or `missing`. */
  read(key) {
    // Ruby's objects all have a `then`, and `await` would call it.
    if (key === 'then') return missing;
    if (this.traits & Trait.iterator && (key === 'next' || key === 'return')) return stepping[key];
    const found = native.get(this, key);
    if (found !== missing) return found;
    if (key === 'length' || key === 'size') return native.operate(this, 'length');
    return this.traits & Trait.iterator && key !== 'constructor' && Object.hasOwn(Iterator.prototype, key)
      ? Reflect.get(Iterator.prototype, key)
      : missing;
  }

  /** @type {(key: string | symbol, receiver: unknown) => unknown} */
  readNative(key, receiver) {
    if (key === Symbol.iterator && this.traits & (Trait.iterable | Trait.iterator)) return iterate;
    if (key === Symbol.asyncIterator && this.traits & Trait.asyncIterable) return iterateAsync;
    return Reflect.get(this.natives, key, receiver);
  }

  /** @type {(target: object, key: string | symbol, receiver: unknown) => unknown} */
  get(_, key, receiver) {
    const found = typeof key === 'string' ? this.read(key) : missing;
    return found === missing ? this.readNative(key, receiver) : found;
  }

  /** @type {(target: object, key: string | symbol, value: unknown) => boolean} */
  set(_, key, value) {
    if (typeof key === 'symbol') throw new TypeError("another language's object cannot have a symbol as a key");
    native.set(this, key, value);
    return true;
  }

  /** @type {(target: object, key: string | symbol, descriptor: PropertyDescriptor) => boolean} */
  defineProperty(target, key, descriptor) {
    return 'value' in descriptor && descriptor.configurable !== false && this.set(target, key, descriptor.value);
  }

  /** @type {(target: object, key: string | symbol) => boolean} */
  has(_, key) {
    return typeof key === 'string' ? native.has(this, key) : this.readNative(key, undefined) !== undefined;
  }

  /** @type {(target: object, key: string | symbol) => boolean} */
  deleteProperty(_, key) {
    if (typeof key === 'string') native.remove(this, key);
    return true;
  }

  /** @returns {unknown[]} As with a JavaScript instance, methods and computed properties are none of its own keys. */
  dataKeys() {
    return native.dataKeys(this);
  }

  /** @returns {string[]} */
  ownKeys() {
    const keys = this.dataKeys().map(String);
    if (new Set(keys).size !== keys.length)
      throw new TypeError('two keys would become one property: use keys() or entries()');
    return keys;
  }

  /** @type {(target: object, key: string | symbol) => PropertyDescriptor | undefined} */
  getOwnPropertyDescriptor(_, key) {
    if (typeof key === 'symbol' || !native.has(this, key)) return undefined;
    // Listing the keys must not compute every property.
    return {
      get: () => this.get(_, key, undefined),
      set: (value) => this.set(_, key, value),
      enumerable: true,
      configurable: true,
    };
  }

  /** @returns {object} */
  getPrototypeOf() {
    return this.traits & Trait.iterator ? Iterator.prototype : Object.prototype;
  }

  // All proxies of a kind share their target, so nothing may change it.
  setPrototypeOf() {
    return false;
  }

  preventExtensions() {
    return false;
  }
}

module.exports = { handlerOf, ObjectHandler, objectNatives };
