'use strict';

const native = require('../base/native');

const { missing } = native;

/** @type {(object: object, key: string, descriptor: PropertyDescriptor) => void} Scripts may add to Object.prototype. */
const define = (object, key, descriptor) => Reflect.defineProperty(object, key, Object.setPrototypeOf(descriptor, null));

/** @typedef {{ value: unknown, assign(value: unknown): void }} Slot */
/** @typedef {{ slots: Map<number | undefined, Slot>, common: unknown, get(): unknown }} Property */

/** That of the running request. */
function currentWorkspace() {
  const activity = native.currentActivity();
  return activity && native.workspaceOf(activity);
}

/** Gives the properties of an object that all workspaces share other values in some of them. */
class Overlay {
  #object;
  /** @type {Record<string, Property | undefined>} */
  #properties = Object.create(null);

  /** @param {object} object */
  constructor(object) {
    this.#object = object;
  }

  /** @type {(key: string, workspace: number, slot: Slot) => () => void} Gives the function that undoes it. */
  cover(key, workspace, slot) {
    const property = this.#find(key) ?? this.#install(key);
    property.slots.set(workspace, slot);
    return () => {
      if (property.slots.get(workspace) === slot) property.slots.delete(workspace);
      if (property.slots.size > 0 || this.#properties[key] !== property) return;
      if (this.#find(key) && Reflect.deleteProperty(this.#object, key) && property.common !== missing) {
        Reflect.set(this.#object, key, property.common);
      }
      delete this.#properties[key];
    };
  }

  /** @param {string} key Whether the property is there for the workspaces that do not cover it. */
  hasCommon(key) {
    return Object.hasOwn(this.#object, key) && this.#find(key)?.common !== missing;
  }

  /** @param {string} key A script may have deleted or redefined it. */
  #find(key) {
    const property = this.#properties[key];
    return property && Object.getOwnPropertyDescriptor(this.#object, key)?.get === property.get ? property : undefined;
  }

  /** @param {string} key */
  #install(key) {
    const object = this.#object;
    /** @type {Property} */
    const property = {
      slots: new Map(),
      common: Object.hasOwn(object, key) ? Reflect.get(object, key) : missing,
      get() {
        const slot = property.slots.get(currentWorkspace());
        const value = slot ? slot.value : property.common;
        return value === missing ? undefined : value;
      },
    };
    /** @param {unknown} value */
    function set(value) {
      const slot = property.slots.get(currentWorkspace());
      if (slot) return slot.assign(value);
      property.common = value;
      define(object, key, { enumerable: true });
    }
    define(object, key, { get: property.get, set, configurable: true });
    return (this.#properties[key] = property);
  }
}

module.exports = { currentWorkspace, Overlay };
