'use strict';
// The counterparts of other languages' classes that extend one of JavaScript's. See docs/engines.md.

const { live } = require('../base/live');
const native = require('../base/native');

const { missing } = native;

/**
 * @typedef {object} Subclass
 * @property {string} name
 * @property {string[]} methods
 * @property {string[]} properties
 * @property {(half: unknown, name: string) => boolean} has
 * @property {(half: unknown, name: string) => any} read
 * @property {(half: unknown, name: string, value: unknown) => void} write
 */

/** @type {WeakMap<Function, Counterpart>} By its class. */
const counterparts = new WeakMap();
/** @type {WeakMap<object, Counterpart>} The instances that have another half. */
const halves = new WeakMap();

/** @param {object} half It might otherwise leave as a copy, if it is a Date for one. */
const itself = (half) => native.mark('ref', half);

class Counterpart {
  /** @type {{ tell: Function, entry: number, isTold: boolean }[]} The constructions under way, on any thread. */
  #making = [];
  #subclass;

  /**
   * @param {any} base
   * @param {Subclass} subclass
   */
  constructor(base, subclass) {
    this.#subclass = subclass;
    /** @type {object} */
    this.inherited = base.prototype;
    /** @type {any} */
    this.type = Object.defineProperty(class extends base {}, 'name', { value: subclass.name });
    const { prototype } = this.type;
    Object.setPrototypeOf(prototype, this.#subclassData());
    for (const name of subclass.methods) this.#override(name, { value: this.#method(name), writable: true });
    for (const name of subclass.properties) this.#override(name, this.#property(name));
  }

  /** @type {(args: unknown[], tell: Function) => unknown} */
  construct(args, tell) {
    const making = { tell, entry: native.currentEntry(), isTold: false };
    this.#making.push(making);
    try {
      const half = new this.type(...args);
      if (!halves.has(half)) this.#introduce(half, making);
      return itself(half);
    } finally {
      this.#making.splice(this.#making.indexOf(making), 1);
    }
  }

  /** @type {(half: object, making: { tell: Function, isTold: boolean }) => void} */
  #introduce(half, making) {
    making.isTold = true;
    halves.set(half, this);
    making.tell(itself(half));
  }

  /**
   * The base's constructor has `this` before anyone else, so an instance is first met when that uses a member.
   * One that JavaScript has made itself, as `map` does for an Array, has no other half.
   * @param {object} instance
   */
  #hasOtherHalf(instance) {
    if (halves.has(instance)) return true;
    const entry = native.currentEntry();
    const making = this.#making.findLast((candidate) => candidate.entry === entry);
    if (!making || making.isTold || !Object.prototype.isPrototypeOf.call(this.type.prototype, instance)) return false;
    this.#introduce(instance, making);
    return true;
  }

  /** @type {(name: string, member: PropertyDescriptor) => void} */
  #override(name, member) {
    if (name !== 'constructor') Object.defineProperty(this.type.prototype, name, { ...member, configurable: true });
  }

  /** @type {(instance: object, name: string) => any} */
  #read(instance, name) {
    if (!this.#hasOtherHalf(instance)) return Reflect.get(this.inherited, name, instance);
    return this.#subclass.read(itself(instance), name);
  }

  /** @param {string} name */
  #method(name) {
    const counterpart = this;
    /** @type {(this: object, ...args: unknown[]) => unknown} */
    const method = function (...args) {
      return Reflect.apply(counterpart.#read(this, name), this, args);
    };
    return Object.defineProperty(method, 'name', { value: name });
  }

  /** @type {(name: string) => PropertyDescriptor} */
  #property(name) {
    const counterpart = this;
    return {
      get() {
        return counterpart.#read(this, name);
      },
      set(value) {
        if (counterpart.#hasOtherHalf(this)) counterpart.#subclass.write(itself(this), name, live(value));
        else Reflect.set(counterpart.inherited, name, value, this);
      },
    };
  }

  /** A link before the base's prototype, for what only the other half has. */
  #subclassData() {
    /** @type {(key: string | symbol, instance: object) => boolean} */
    const isAbroad = (key, instance) =>
      typeof key === 'string' &&
      !(key in this.inherited) &&
      this.#hasOtherHalf(instance) &&
      native.aside(() => this.#subclass.has(itself(instance), key));
    return new Proxy(Object.create(this.inherited), {
      get: (link, key, instance) =>
        isAbroad(key, instance) ? this.#read(instance, String(key)) : Reflect.get(link, key, instance),
      set: (link, key, value, instance) => {
        if (!isAbroad(key, instance)) return Reflect.set(link, key, value, instance);
        this.#subclass.write(itself(instance), String(key), live(value));
        return true;
      },
    });
  }
}

/** @type {(base: unknown, subclass: Subclass) => unknown} */
exports.derive = (base, subclass) => {
  if (typeof base !== 'function' || Object(base.prototype) !== base.prototype) return missing;
  const counterpart = new Counterpart(base, subclass);
  counterparts.set(counterpart.type, counterpart);
  return counterpart.type;
};

/** @type {(type: Function, args: unknown[], receiver: Function) => unknown} Other classes ignore a receiver. */
exports.constructFor = (type, args, receiver) =>
  counterparts.get(type)?.construct(args, receiver) ?? Reflect.construct(type, args);

/** @type {(half: any, name: string) => unknown} */
exports.baseMember = (half, name) => {
  const counterpart = halves.get(half);
  if (!counterpart) return missing;
  const holder = Object.hasOwn(half, name) ? half : counterpart.inherited;
  return name in holder ? live(Reflect.get(holder, name, half), half) : missing;
};
