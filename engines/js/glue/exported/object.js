'use strict';

const { inspect, types } = require('node:util');
const { missing } = require('../base/native');
const { Kind, Role, Trait } = require('../base/traits');
const { hookProperty, isPlaceholder, removeProperty, unhookProperty } = require('./property_hooks');

/** @typedef {import('../base/types').Access} Access */

const universal = new Set([Object.prototype, Function.prototype]);

/** @type {(object: object, last?: Set<object>) => string[]} Own and inherited, down to the prototypes in `last`. */
function memberNames(object, last = new Set()) {
  const names = new Set();
  // Listing the indices of a large array would take as long as copying it.
  const isIndexed = Array.isArray(object) || ArrayBuffer.isView(object) || types.isStringObject(object);
  if (isIndexed) names.add('length');
  for (
    let level = isIndexed ? Object.getPrototypeOf(object) : object;
    level && !last.has(level);
    level = Object.getPrototypeOf(level)
  ) {
    for (const name of Object.getOwnPropertyNames(level)) if (!isPlaceholder(level, name)) names.add(name);
  }
  names.delete('constructor');
  return [...names];
}

/** @type {(key: unknown) => key is PropertyKey} */
const isPropertyKey = (key) => typeof key === 'string' || typeof key === 'number' || typeof key === 'symbol';

/** @type {(object: any, key: unknown, access: Access) => any} A typed array counts from its end as a list does. */
const propertyKey = (object, key, access) =>
  typeof key === 'number' && key < 0 && access === 'item' && types.isTypedArray(object) ? key + object.length : key;

/** @type {Set<unknown>} Built-in constructors that are meant to be called. */
const converters = new Set([BigInt, Boolean, Number, String, Symbol]);

/** @param {Function} type Its `prototype` then says nothing of its instances. */
const checksInstances = (type) => Object.hasOwn(type, Symbol.hasInstance);

/** @param {Function} value */
function isClass(value) {
  const { value: prototype, writable } = Object.getOwnPropertyDescriptor(value, 'prototype') ?? {};
  if (Object(prototype) !== prototype || converters.has(value) || types.isGeneratorFunction(value)) return false;
  // Only classes and built-in constructors have a fixed prototype, short of a frozen function.
  if (!writable && (!Object.isFrozen(value) || Function.prototype.toString.call(value).startsWith('class')))
    return true;
  if (checksInstances(value)) return true;
  // A constructor written with `function` has a capital, and gives its instances methods or fields.
  if (typeof value.name !== 'string' || !/^[A-Z]/.test(value.name)) return false;
  const hasMethods = Reflect.ownKeys(prototype).length > 1 || Object.getPrototypeOf(prototype) !== Object.prototype;
  return hasMethods || /\bthis\./.test(Function.prototype.toString.call(value));
}

/** @param {Function} type */
const isErrorClass = (type) =>
  type === Error || type.prototype instanceof Error || (checksInstances(type) && /Error$/.test(type.name));

/** @param {Function} type */
const classTraits = (type) => Trait.isClass | (isErrorClass(type) ? Role.errorClass : 0);

/** @type {(value: unknown) => boolean} It is the only object that Node takes for a path. */
const isFileUrl = (value) => value instanceof URL && value.protocol === 'file:';

/** How other languages read and edit a JavaScript value. The C++ half passes that value first. */
class ObjectAdapter {
  /** @param {any} value */
  traits(value) {
    if (typeof value === 'symbol') return Kind.object;
    if (typeof value === 'function') return Kind.function | (isClass(value) ? classTraits(value) : 0);
    const isIterable = Symbol.iterator in value;
    const isAsyncIterable = Symbol.asyncIterator in value;
    return (
      (isThenable(value) ? Kind.promise : Kind.object) |
      (isIterable ? Trait.iterable : 0) |
      (isAsyncIterable ? Trait.asyncIterable : 0) |
      (isIterable && !isAsyncIterable && hasMethod(value, 'next') ? Trait.iterator : 0) |
      (ArrayBuffer.isView(value) || types.isAnyArrayBuffer(value) ? Trait.hasBuffer : 0) |
      (isFileUrl(value) ? Role.path : 0)
    );
  }

  /** @type {(value: any, key: unknown, access: Access) => unknown} */
  get(value, key, access) {
    if (!isPropertyKey(key)) return missing;
    const name = propertyKey(value, key, access);
    const found = value[name];
    return found !== undefined || (name in Object(value) && !isPlaceholder(value, name)) ? found : missing;
  }

  /** @type {(value: any, key: unknown, access: Access, item: unknown) => unknown} `missing` for a bad index. */
  set(value, key, access, item) {
    if (!isPropertyKey(key)) throw new TypeError(`the key of a property is a string, not ${inspect(key)}`);
    const name = propertyKey(value, key, access);
    if (types.isTypedArray(value) && typeof name === 'number' && !(name in value)) return missing;
    if (name === '__proto__')
      Object.defineProperty(value, name, { value: item, writable: true, enumerable: true, configurable: true });
    else value[name] = item;
  }

  /** @type {(value: any, key: unknown, access: Access) => boolean} */
  has(value, key, access) {
    return isPropertyKey(key) && propertyKey(value, key, access) in Object(value) && !isPlaceholder(value, key);
  }

  /** @type {(value: any, key: unknown, access: Access) => boolean} */
  remove(value, key) {
    return isPropertyKey(key) && removeProperty(value, key);
  }

  /** @type {(value: any, key: unknown) => boolean} Whether the function under `key` may need its `this`. */
  isMethod() {
    return true;
  }

  /** @type {(value: any) => unknown[]} */
  keys(value) {
    return this.members(value);
  }

  /** @type {(value: any) => string[]} */
  members(value) {
    const hidden = typeof value === 'function' ? /^(_|(length|name|prototype|arguments|caller)$)/ : /^_/;
    return memberNames(Object(value), universal).filter((name) => !hidden.test(name));
  }

  /** @type {(value: any) => unknown[]} Keys and values in turn. */
  contents(value) {
    return Object.entries(value).flat();
  }

  /** @type {(value: any) => object} */
  iterate(value) {
    return value[Symbol.iterator]();
  }

  /** @param {AsyncIterable<unknown>} value */
  iterateAsync(value) {
    const source = value[Symbol.asyncIterator]();
    const step = async () => {
      const { done, value: item } = await source.next();
      return done ? [] : [item];
    };
    return Iterator.from({
      next: () => ({ value: step() }),
      return: () => ({ done: true, value: source.return?.() }),
    });
  }

  /** @param {Iterator<unknown>} iterator */
  next(iterator) {
    const { done, value } = iterator.next();
    return done ? missing : value;
  }

  /** @param {Iterator<unknown>} iterator */
  close(iterator) {
    iterator.return?.();
  }

  /** @type {(value: any, key: string) => string} Why it cannot be done, or nothing. */
  hook(value, key) {
    return hookProperty(value, key);
  }

  /** @type {(value: any, key: string) => void} */
  unhook(value, key) {
    unhookProperty(value, key);
  }
}

/** @type {(object: any, name: string) => boolean} Asks first, since some proxies answer to every name. */
const hasMethod = (object, name) => name in object && typeof object[name] === 'function';

/** @param {object} object */
const isThenable = (object) => hasMethod(object, 'then');

module.exports = { hasMethod, isFileUrl, isThenable, memberNames, ObjectAdapter };
