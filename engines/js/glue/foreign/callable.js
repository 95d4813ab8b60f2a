'use strict';
// Proxies of functions, classes and promises.

const native = require('../base/native');
const { Kind, Trait } = require('../base/traits');
const { handlerOf, ObjectHandler, objectNatives } = require('./object');

const functionNatives = {
  ...objectNatives,
  name: '',
  length: 0,
  constructor: Function,
  apply: Function.prototype.apply,
  bind: Function.prototype.bind,
  call: Function.prototype.call,
  /** @param {unknown} candidate */
  [Symbol.hasInstance](candidate) {
    return native.operate(handlerOf(this), 'instance_check', candidate) === true;
  },
};

exports.FunctionHandler = class FunctionHandler extends ObjectHandler {
  get natives() {
    return functionNatives;
  }

  /** @param {string} key */
  read(key) {
    // A Ruby proc has a `call` too, which takes no receiver.
    const isPlainFunction = (this.traits & (Kind.mask | Trait.isClass)) === Kind.function;
    return isPlainFunction && (key === 'call' || key === 'apply' || key === 'bind') ? native.missing : super.read(key);
  }

  /** @type {(target: object, receiver: unknown, args: unknown[]) => unknown} */
  apply(_, receiver, args) {
    return native.call(this, ...args);
  }

  /** @type {(target: object, args: unknown[]) => object} */
  construct(_, args) {
    const made = native.construct(this, ...args);
    if (Object(made) !== made) throw new TypeError('this class gives a value that is no object: call it without new');
    return made;
  }

  getPrototypeOf() {
    return Function.prototype;
  }
};

exports.PromiseHandler = class PromiseHandler extends ObjectHandler {
  /** @type {Promise<unknown> | undefined} */
  #settled;

  /** @param {string} key */
  read(key) {
    if (key !== 'then' && key !== 'catch' && key !== 'finally') return super.read(key);
    return (/** @type {any[]} */ ...reactions) => Reflect.apply(Promise.prototype[key], this.#start(), reactions);
  }

  /** A coroutine runs once, from when it is first awaited. */
  #start() {
    if (this.#settled) return this.#settled;
    const resolvers = Promise.withResolvers();
    this.#settled = resolvers.promise;
    try {
      native.whenSettled(this, resolvers);
    } catch (error) {
      resolvers.reject(error);
    }
    return resolvers.promise;
  }
};
