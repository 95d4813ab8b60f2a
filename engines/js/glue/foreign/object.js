'use strict';

const { inspect } = require('node:util');
const native = require('../base/native');
const { Kind, Role, Trait } = require('../base/traits');
const { iterate, iterateAsync, stepping, steppingAsync } = require('./iterators');
const { noteSpelling, refuseJoinedArray, subscriptBehind } = require('./subscripts');

const { missing } = native;

/** @type {(proxy: unknown) => ObjectHandler} */
const handlerOf = native.handlerOf;

/** @type {(key: string) => boolean} */
const isStep = (key) => key === 'next' || key === 'return' || key === 'throw';

/** What JavaScript expects of any object, with a proxy as `this`. The owner's members win over these. */
const objectNatives = {
  toString() {
    const handler = handlerOf(this);
    const text = native.operate(handler, (handler.traits & Role.mask) === Role.path ? 'path_text' : 'to_text');
    return text === missing ? native.display(handler) : String(text);
  },
  /** @param {string} hint */
  [Symbol.toPrimitive](hint) {
    const handler = handlerOf(this);
    if (hint === 'number') {
      const number = native.operate(handler, 'to_real');
      return number === missing ? objectNatives.toString.call(this) : number;
    }
    const text = objectNatives.toString.call(this);
    if (hint === 'string') return noteSpelling(handler, text);
    // An array of numbers may offer the conversion too, and then refuse it.
    const mayBeNumber = !(handler.traits & Trait.iterable) || /^-?\d+$/.test(text);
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
    if (this.traits & Trait.iterator && isStep(key)) return stepping[key];
    if (key === 'toJSON') return this.#readToJson();
    const found = native.get(this, key);
    if (found !== missing) return found;
    if (this.traits & Trait.asyncIterable && isStep(key)) return steppingAsync[key];
    if (key === 'length' || key === 'size') return native.operate(this, 'length');
    return this.traits & Trait.iterator && key !== 'constructor' && Object.hasOwn(Iterator.prototype, key)
      ? Reflect.get(Iterator.prototype, key)
      : missing;
  }

  #readToJson() {
    if (native.has(this, 'toJSON')) return native.get(this, 'toJSON');
    const value = native.operate(this, 'json_value');
    // JSON asks only once, and an enum's value may be a date.
    return value === missing ? missing : () => (typeof value?.toJSON === 'function' ? value.toJSON() : value);
  }

  /** Whether JavaScript's own half of the object has a member. Only an instance of a subclass has such a half. */
  defines() {
    return false;
  }

  /** V8's `using` would not enter a manager, and would leave it as if its block had succeeded. */
  #refuseIfManager() {
    const role = this.traits & Role.mask;
    if (role === Role.file || role === Role.socket) return;
    if (!native.has(this, '__exit__') && !native.has(this, '__aexit__')) return;
    throw new TypeError(
      `this code cannot enter ${native.display(this)} or tell it of an error: write koine.with(manager, function)`,
    );
  }

  /** @type {(key: string | symbol, receiver: unknown) => unknown} */
  readNative(key, receiver) {
    if (key === Symbol.iterator && this.traits & (Trait.iterable | Trait.iterator)) return iterate;
    if (key === Symbol.asyncIterator && this.traits & Trait.asyncIterable) return iterateAsync;
    return Reflect.get(this.natives, key, receiver);
  }

  /** @type {(target: object, key: string | symbol, receiver: unknown) => unknown} */
  get(_, key, receiver) {
    if (key === Symbol.dispose) this.#refuseIfManager();
    const found = typeof key === 'string' ? this.#readSubscript(key) : missing;
    return found === missing ? this.readNative(key, receiver) : found;
  }

  /** @param {string} key */
  #readSubscript(key) {
    const behind = subscriptBehind(key, this.traits);
    const found = behind?.isCertain ? missing : this.read(key);
    if (found !== missing) return found;
    if (behind) return native.item(this, behind.subscript);
    refuseJoinedArray(this, key);
    return missing;
  }

  /** @type {(target: object, key: string | symbol, value: unknown) => boolean} */
  set(_, key, value) {
    if (typeof key === 'symbol') throw new TypeError("another language's object cannot have a symbol as a key");
    const behind = subscriptBehind(key, this.traits);
    if (behind && (behind.isCertain || this.#isKey(behind.subscript))) {
      native.setItem(this, behind.subscript, value);
    } else {
      if (/^(true|false),/.test(key)) refuseJoinedArray(this, key);
      native.set(this, key, value);
    }
    return true;
  }

  /** @param {unknown} subscript */
  #isKey(subscript) {
    return (this.traits & Kind.mask) === Kind.map && native.has(this, subscript);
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
