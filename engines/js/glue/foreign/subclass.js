'use strict';
// JavaScript's classes that extend another language's. See "Extending a foreign class" in docs/engines.md.

const { inspect } = require('node:util');
const { live } = require('../base/live');
const native = require('../base/native');
const { Kind, Role, Trait } = require('../base/traits');
const { openScopes } = require('../node/process');
const { currentWorkspace } = require('../scope/overlay');
const { iterate, iterateAsync } = require('./iterators');
const { objectNatives } = require('./object');

const { handlerOf, missing } = native;

/** @typedef {import('../base/types').Holder} Handler */

/** @type {WeakSet<object>} The `prototype`s of foreign classes. */
const basePrototypes = new WeakSet();

/** @type {(object: object) => Generator<object>} It and its prototypes, as far as they are JavaScript's. */
function* levelsOf(object) {
  for (let level = object; level && !basePrototypes.has(level); level = Object.getPrototypeOf(level)) yield level;
}

/** The traps of JavaScript's half of an instance. It is an ordinary object, which shares some properties. */
class HalfHandler extends native.Holder {
  traits = 0;

  /** @param {object} own */
  constructor(own) {
    super();
    this.own = own;
  }

  /** @type {(key: PropertyKey) => boolean} Whether JavaScript's half has it. */
  defines(key) {
    return levelsOf(this.own).some((level) => Object.hasOwn(level, key));
  }

  get #isContainer() {
    return (this.traits & Kind.mask) === Kind.list || (this.traits & Kind.mask) === Kind.map;
  }

  /** @returns {string[]} */
  #baseKeys() {
    return (this.#isContainer ? native.keys(this) : native.dataKeys(this)).map(String);
  }

  /** @type {(key: string) => unknown} A list's or a map's items count as members. */
  #baseMember(key) {
    const found = native.operate(this, 'base_member', key);
    return found === missing && this.#isContainer && native.has(this, key) ? native.get(this, key) : found;
  }

  /** @param {object} own */
  ownKeys(own) {
    return [...new Set([...this.#baseKeys(), ...Reflect.ownKeys(own)])];
  }

  /** @type {(own: object, key: string | symbol) => PropertyDescriptor | undefined} */
  getOwnPropertyDescriptor(own, key) {
    if (typeof key === 'symbol' || this.defines(key)) return Reflect.getOwnPropertyDescriptor(own, key);
    const isData = this.#isContainer ? native.has(this, key) : this.#baseKeys().includes(key);
    return isData ? { value: this.#baseMember(key), writable: true, enumerable: true, configurable: true } : undefined;
  }

  /** @type {(own: object, key: string | symbol) => boolean} */
  has(own, key) {
    return key in own || (typeof key === 'string' && key !== 'then' && native.has(this, key));
  }

  /** @type {(own: object, key: string | symbol, member: PropertyDescriptor) => boolean} For fields and assignments. */
  defineProperty(own, key, member) {
    const mayBeShared = typeof key === 'string' && member.configurable !== false && 'value' in member;
    const inherited = mayBeShared && !this.defines(key) ? this.#baseMember(key) : missing;
    const isIndex = mayBeShared && (this.traits & Kind.mask) === Kind.list && /^\d+$/.test(key);
    // Data that happens to have the name of a method is the subclass's own affair.
    const isOwn = inherited === missing || (typeof inherited === 'function' && typeof member.value !== 'function');
    if (isOwn && !isIndex) return Reflect.defineProperty(own, key, member);
    native.set(this, key, member.value);
    return true;
  }

  /** @type {(key: string | symbol, half: object) => unknown} What the base gives, or `missing`. */
  inherited(key, half) {
    if (key === Symbol.iterator && this.traits & (Trait.iterable | Trait.iterator)) return iterate;
    if (key === Symbol.asyncIterator && this.traits & Trait.asyncIterable) return iterateAsync;
    if (typeof key === 'symbol' || key === 'then') return missing;
    if (key === 'message' && half instanceof Error) return objectNatives.toString.call(half);
    const found = this.#baseMember(key);
    if (found !== missing) return found;
    if (key === 'length' || key === 'size') return native.operate(this, 'length');
    return key === 'toString' ? objectNatives.toString : missing;
  }
}

/**
 * The `prototype` of a foreign class, which `super` reads.
 * @type {(base: Function, traits: number, owners: unknown) => object} `owners` is the owner's own, or `missing`.
 */
exports.makePrototype = (base, traits, owners) => {
  const stock = handlerOf(owners);
  const common = Object.create((traits & Role.mask) === Role.errorClass ? Error.prototype : Object.prototype, {
    constructor: { value: base, writable: true, configurable: true },
  });
  /** @type {object} */
  const prototype = new Proxy(common, {
    get(_, key, receiver) {
      const handler = key === 'constructor' ? undefined : handlerOf(receiver);
      let found = handler instanceof HalfHandler ? handler.inherited(key, receiver) : missing;
      if (stock && receiver === prototype && typeof key === 'string') found = native.get(stock, key);
      return found === missing ? Reflect.get(common, key, receiver) : found;
    },
  });
  basePrototypes.add(prototype);
  return prototype;
};

/** @type {(half: unknown) => HalfHandler} */
function handlerOfHalf(half) {
  const handler = handlerOf(half);
  if (handler instanceof HalfHandler) return handler;
  throw new TypeError("this object's JavaScript half has ended with its workspace, or its base made it without one");
}

/** The owner's way to JavaScript's halves. They hold no class, so a counterpart keeps none alive. */
const access = {
  /** @type {(half: unknown, name: string) => boolean} */
  has: (half, name) => name !== 'constructor' && handlerOf(half).defines(name),
  /** @type {(half: any, name: string) => unknown} */
  read: (half, name) => live(Reflect.get(handlerOfHalf(half).own, name, half), half),
  /** @type {(half: any, name: string, value: unknown) => void} */
  write(half, name, value) {
    handlerOfHalf(half);
    half[name] = value;
  },
};

/** @type {(base: Handler, subclass: Function) => Handler} */
function derive(base, subclass) {
  /** @type {Map<string, PropertyDescriptor>} */
  const members = new Map();
  for (const level of levelsOf(subclass.prototype)) {
    for (const [name, member] of Object.entries(Object.getOwnPropertyDescriptors(level))) {
      if (name !== 'constructor' && !members.has(name)) members.set(name, member);
    }
  }
  /** @param {string} name */
  const isMethod = (name) => typeof members.get(name)?.value === 'function';
  const { true: methods = [], false: properties = [] } = Object.groupBy(members.keys(), (name) => `${isMethod(name)}`);
  const description = { name: String(subclass.name) || 'Anonymous', methods, properties, ...access };
  const counterpart = native.operate(base, 'derive', new Map(Object.entries(description)));
  if (counterpart === missing) throw new TypeError(`${native.display(base)} cannot be extended`);
  return handlerOf(counterpart);
}

/** @type {WeakSet<object> | undefined} The objects that stand for the keywords of a call from abroad. */
let keywordObjects;

/** @param {object} keywords */
exports.noteKeywords = (keywords) => void (keywordObjects ??= new WeakSet()).add(keywords);

/** @param {any} argument */
const isKeywords = (argument) => typeof argument === 'object' && keywordObjects?.has(argument);

/** @param {any[]} args */
function markKeywords(args) {
  const index = args.findIndex(isKeywords);
  if (index >= 0) args[index] = native.mark('keywords', Object.entries(args[index]).flat());
}

/** @type {(receiver: unknown, args: unknown[]) => void} For `super.method(...args)`, whose receiver is a half. */
exports.restoreKeywords = (receiver, args) => {
  if (args.some(isKeywords) && handlerOf(receiver) instanceof HalfHandler) markKeywords(args);
};

/** @type {WeakMap<Function, Handler>} */
const counterparts = new WeakMap();

/** @type {object[]} Those that were made for no workspace, as by a library that a template loads. */
const lastingHalves = [];

/** @type {(base: Handler, args: unknown[], subclass: Function) => object} What `super(...args)` gives. */
exports.constructHalf = (base, args, subclass) => {
  const counterpart = counterparts.getOrInsertComputed(subclass, () => derive(base, subclass));
  /** @param {unknown} ownersHalf */
  function meet(ownersHalf) {
    const owners = handlerOf(ownersHalf);
    if (!owners || owners instanceof HalfHandler) return;
    const handler = new HalfHandler(Object.create(subclass.prototype));
    handler.traits = owners.traits;
    const half = new Proxy(handler.own, handler);
    native.adopt(owners, half);
    // The owner's half may be all that anyone holds.
    (openScopes.get(currentWorkspace() ?? 0)?.halves ?? lastingHalves).push(half);
  }
  markKeywords(args);
  const made = native.constructHalf.call(meet, counterpart, ...args);
  if (!(handlerOf(made) instanceof HalfHandler)) {
    throw new TypeError(`${native.display(base)} cannot be extended: it gives ${inspect(made)}, and no new instance`);
  }
  return made;
};
