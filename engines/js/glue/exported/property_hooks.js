'use strict';
// Hears assignments to one property of one object.

const { types } = require('node:util');
const native = require('../base/native');

/** @type {WeakMap<object, Map<PropertyKey, DataHook | AccessorHook>>} */
const hooks = new WeakMap();

/** @type {(object: object, key: string) => PropertyDescriptor | undefined} */
function findProperty(object, key) {
  for (let level = object; level; level = Object.getPrototypeOf(level)) {
    const found = Object.getOwnPropertyDescriptor(level, key);
    if (found) return found;
  }
}

/** Also for a property that is inherited or absent: the first assignment makes it the object's own. */
class DataHook {
  /**
   * @param {any} object
   * @param {string} key
   */
  constructor(object, key) {
    this.object = object;
    this.key = key;
    this.isOwn = Object.hasOwn(object, key);
    this.enumerable = Object.prototype.propertyIsEnumerable.call(object, key);
    this.value = object[key];
    native.intercept(object, key, this.enumerable, this);
  }

  get isAbsent() {
    return !this.isOwn && !(this.key in (Object.getPrototypeOf(this.object) ?? {}));
  }

  /** @param {unknown} value */
  assign(value) {
    native.announce(this.object, this.key, () => {
      this.value = value;
      if (!this.isOwn) this.#reinstall(true);
    });
  }

  erase() {
    if (!this.isOwn) return false;
    native.announce(this.object, this.key, () => {
      this.value = Reflect.get(Object.getPrototypeOf(this.object) ?? {}, this.key, this.object);
      this.#reinstall(false);
    });
    return true;
  }

  remove() {
    const { object, key, enumerable } = this;
    if (!this.isOwn) return void Reflect.deleteProperty(object, key);
    if (!Object.getOwnPropertyDescriptor(object, key)?.configurable) return;
    // V8 would pass a new value to the interceptor. Making it an accessor first drops that, and keeps the key's place.
    const value = object[key];
    Object.defineProperty(object, key, { get: () => value });
    Object.defineProperty(object, key, { value, enumerable, writable: true });
  }

  /** @param {boolean} isOwn */
  #reinstall(isOwn) {
    this.isOwn = this.enumerable = isOwn;
    delete this.object[this.key];
    native.intercept(this.object, this.key, isOwn, this);
  }
}

class AccessorHook {
  isAbsent = false;

  /**
   * @param {object} object
   * @param {string} key
   * @param {PropertyDescriptor} accessor
   */
  constructor(object, key, { get, set }) {
    this.object = object;
    this.key = key;
    this.own = Object.getOwnPropertyDescriptor(object, key);
    Object.defineProperty(object, key, {
      get,
      set(value) {
        native.announce(this, key, () => set?.call(this, value));
      },
      configurable: true,
    });
  }

  erase() {
    return this.own !== undefined && Reflect.deleteProperty(this.object, this.key);
  }

  remove() {
    if (this.own) Reflect.defineProperty(this.object, this.key, this.own);
    else Reflect.deleteProperty(this.object, this.key);
  }
}

/** @param {object} object */
function isBuiltIn(object) {
  const tests = [
    ArrayBuffer.isView,
    types.isAnyArrayBuffer,
    types.isSet,
    types.isRegExp,
    types.isPromise,
    types.isWeakMap,
  ];
  return tests.some((test) => test(object));
}

/** @type {(object: any, key: string) => string} Why it cannot be done, or nothing. */
exports.hookProperty = (object, key) => {
  if (typeof object === 'symbol' || isBuiltIn(object)) return 'it is built in';
  if (types.isProxy(object)) return 'it is a Proxy';
  if ([...(object.constructor?.koineManualKeys ?? [])].includes(key)) return '';
  if (Object.isFrozen(object)) return 'it is frozen';
  const property = findProperty(object, key);
  // Nothing can assign it, though `koine.depends` and `koine.didChange` may still announce it.
  if (property && !property.writable && !property.set) return '';
  if (Object.hasOwn(object, key) ? !property?.configurable : !Object.isExtensible(object)) {
    return 'it is sealed, or the property is not configurable';
  }
  const hook = property?.set ? new AccessorHook(object, key, property) : new DataHook(object, key);
  hooks.set(object, (hooks.get(object) ?? new Map()).set(key, hook));
  return '';
};

/** @type {(object: object, key: string) => void} */
exports.unhookProperty = (object, key) => {
  const hooked = hooks.get(object);
  hooked?.get(key)?.remove();
  if (hooked?.delete(key) && hooked.size === 0) hooks.delete(object);
};

/** @type {(object: object, key: PropertyKey) => boolean} Whether the property is only there to hear its first assignment. */
exports.isPlaceholder = (object, key) => hooks.get(object)?.get(key)?.isAbsent ?? false;

/** @type {(object: any, key: PropertyKey) => boolean} Deletes an own property, and keeps its hook. */
exports.removeProperty = (object, key) =>
  hooks.get(object)?.get(key)?.erase() ?? (Object.hasOwn(object, key) && delete object[key]);
