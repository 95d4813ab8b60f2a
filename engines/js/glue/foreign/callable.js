'use strict';
// Proxies of functions, classes and promises.

const { types } = require('node:util');
const { originalOf } = require('../base/errors');
const native = require('../base/native');
const { Kind, Trait } = require('../base/traits');
const { handlerOf, ObjectHandler, objectNatives } = require('./object');
const { constructHalf, makePrototype, restoreKeywords } = require('./subclass');

const { call: callAbroad, missing } = native;

/** @typedef {import('../base/types').Signature} Signature */

/** Below this size, copying a collection costs less than asking whether a function wants it. */
const fewestWorthDropping = 32;

const functionNatives = {
  ...objectNatives,
  constructor: Function,
  apply: Function.prototype.apply,
  bind: Function.prototype.bind,
  call: Function.prototype.call,
  /** @param {unknown} candidate */
  [Symbol.hasInstance](candidate) {
    const handler = handlerOf(this);
    if (handler) return native.operate(handler, 'instance_check', originalOf(candidate)) === true;
    return Function.prototype[Symbol.hasInstance].call(this, originalOf(candidate));
  },
};

/** @type {(args: any[]) => boolean} Whether they end as those of `map` and `forEach` do, for a large collection. */
function endWithCollection(args) {
  const collection = args.at(-1);
  if (typeof collection !== 'object' || collection === null) return false;
  const [item, key] = args.slice(-3);
  const isLarge = (/** @type {number} */ size) => size >= fewestWorthDropping;
  if (types.isMap(collection)) return isLarge(collection.size) && Object.is(collection.get(key), item);
  const isArray = typeof key === 'number' && Array.isArray(collection) && !types.isProxy(collection);
  return isArray && isLarge(collection.length) && Object.is(collection[key], item);
}

class FunctionHandler extends ObjectHandler {
  /** @type {Signature | undefined} */
  #knownSignature;
  /** As its own property, which V8 looks up at every call. */
  apply = this.#apply;

  get #signature() {
    if (this.#knownSignature) return this.#knownSignature;
    const told = native.operate(this, 'signature');
    return (this.#knownSignature = /** @type {Signature} */ (
      told === missing ? { name: '', doc: null, parameters: null } : told
    ));
  }

  get #positionalParameters() {
    return this.#signature.parameters?.filter(({ kind }) => ['positional', 'either', 'rest'].includes(kind));
  }

  get natives() {
    return functionNatives;
  }

  /** @param {string} key */
  read(key) {
    if (key === 'name' || key === 'length') return this.#describe(key);
    // A Ruby proc has a `call` too, which takes no receiver.
    const isPlainFunction = (this.traits & (Kind.mask | Trait.isClass)) === Kind.function;
    return isPlainFunction && (key === 'call' || key === 'apply' || key === 'bind') ? missing : super.read(key);
  }

  /** @param {'name' | 'length'} key The owner's member wins, unless it is a method that all its functions have. */
  #describe(key) {
    const found = super.read(key);
    const isPlainFunction = (this.traits & (Kind.mask | Trait.isClass)) === Kind.function;
    const isCommonMethod = typeof found === 'function' && (isPlainFunction || !native.keys(this).includes(key));
    if (found !== missing && !isCommonMethod) return found;
    if (key === 'name') return this.#signature.name ?? '';
    return this.#positionalParameters?.filter(({ required, kind }) => required && kind !== 'rest').length ?? 0;
  }

  /** @type {(target: object, key: string | symbol) => PropertyDescriptor | undefined} `bind` and wrappers look here. */
  getOwnPropertyDescriptor(target, key) {
    const isDescription = (key === 'name' || key === 'length') && (this.traits & Kind.mask) === Kind.function;
    if (!isDescription) return super.getOwnPropertyDescriptor(target, key);
    return { value: this.#describe(key), configurable: true };
  }

  /** @type {(target: object, receiver: unknown, args: unknown[]) => unknown} */
  #apply(_, receiver, args) {
    // The owner would drop it too, but only after a copy for each of its items.
    if (args.length > 2 && endWithCollection(args) && !this.#takes(args.length)) args.pop();
    if (receiver !== undefined) restoreKeywords(receiver, args);
    // V8 calls C++ directly only where it knows the number of arguments.
    switch (args.length) {
      case 0:
        return callAbroad(this);
      case 1:
        return callAbroad(this, args[0]);
      case 2:
        return callAbroad(this, args[0], args[1]);
      case 3:
        return callAbroad(this, args[0], args[1], args[2]);
      default:
        return callAbroad(this, ...args);
    }
  }

  /** @param {number} count */
  #takes(count) {
    const parameters = this.#positionalParameters;
    return !parameters || parameters.length >= count || parameters.some(({ kind }) => kind === 'rest');
  }

  /** @type {(target: object, args: unknown[], type: Function) => object} */
  construct(_, args) {
    const made = native.construct(this, ...args);
    if (Object(made) !== made) throw new TypeError('this class gives a value that is no object: call it without new');
    return made;
  }

  getPrototypeOf() {
    return Function.prototype;
  }
}

/** Its traps also hear of the static members of the JavaScript classes that extend it. */
class ClassHandler extends FunctionHandler {
  /** @type {Function | undefined} */
  proxy;
  /** @type {object | undefined} */
  #prototype;

  /** @param {unknown} candidate */
  #isSubclass(candidate) {
    return candidate !== this.proxy && Object.prototype.isPrototypeOf.call(this.proxy, /** @type {any} */ (candidate));
  }

  /** @param {string} key */
  read(key) {
    const found = super.read(key);
    if (key !== 'prototype') return found;
    // Another process's JavaScript has a real one. Anything else of that name is ordinary data.
    if (found !== missing && Object(found).constructor !== this.proxy) return found;
    return (this.#prototype ??= makePrototype(/** @type {Function} */ (this.proxy), this.traits, found));
  }

  /** @type {(key: string | symbol, receiver: unknown) => unknown} */
  readNative(key, receiver) {
    if (key === Symbol.hasInstance || !this.#isSubclass(receiver)) return super.readNative(key, receiver);
    return Reflect.get(Function.prototype, key, receiver);
  }

  /** @type {(target: object, key: string | symbol, value: unknown, receiver?: unknown) => boolean} */
  set(target, key, value, receiver) {
    return this.#isSubclass(receiver) ? Reflect.set({}, key, value, receiver) : super.set(target, key, value);
  }

  /** @type {(target: object, args: unknown[], type: Function) => object} */
  construct(target, args, type) {
    return this.#isSubclass(type) ? constructHalf(this, args, type) : super.construct(target, args, type);
  }
}

class PromiseHandler extends ObjectHandler {
  /** It has been awaited or handed abroad. coroutines.cpp uses it too. */
  isTaken = false;
  /** @type {Promise<unknown> | undefined} */
  #settled;

  /** @param {string} key */
  read(key) {
    if (key !== 'then' && key !== 'catch' && key !== 'finally') return super.read(key);
    return (/** @type {any[]} */ ...reactions) => Reflect.apply(Promise.prototype[key], this.#settle(), reactions);
  }

  /** A library that asks `instanceof Promise` would otherwise take it for a result. */
  getPrototypeOf() {
    return Promise.prototype;
  }

  /** For a coroutine that a call gave. `await` takes it up in a job, which may be queued behind the first one here. */
  startSoon() {
    if (this.isTaken) return;
    queueMicrotask(() => this.isTaken || queueMicrotask(() => this.isTaken || native.operate(this, 'start')));
  }

  #settle() {
    if (this.#settled) return this.#settled;
    this.isTaken = true;
    const resolvers = Promise.withResolvers();
    this.#settled = resolvers.promise;
    try {
      native.whenSettled(this, resolvers);
    } catch (error) {
      resolvers.reject(error);
    }
    return resolvers.promise;
  }
}

module.exports = { ClassHandler, FunctionHandler, PromiseHandler };
