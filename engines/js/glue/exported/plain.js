'use strict';

const { types } = require('node:util');

const { getOwnPropertyDescriptor, getOwnPropertyNames, getOwnPropertySymbols, getPrototypeOf } = Object;

/**
 * Whether `object`, which is no Proxy, is a literal with no function or accessor among its members.
 * @param {object} object
 */
exports.isRecord = (object) => {
  const prototype = getPrototypeOf(object);
  if (prototype !== Object.prototype) {
    if (prototype === null ? types.isModuleNamespaceObject(object) : !isRoot(prototype)) return false;
  }
  for (const key of getOwnPropertyNames(object)) if (!isData(object, key)) return false;
  for (const key of getOwnPropertySymbols(object)) if (!isData(object, key)) return false;
  return true;
};

/** @param {object} prototype A `vm` context has its own `Object.prototype`, and Node's parsers use an empty one. */
function isRoot(prototype) {
  if (getPrototypeOf(prototype) !== null) return false;
  return Object.hasOwn(prototype, 'isPrototypeOf') || Reflect.ownKeys(prototype).length === 0;
}

/** @type {(object: object, key: PropertyKey) => boolean} */
function isData(object, key) {
  const { value, writable } = /** @type {PropertyDescriptor} */ (getOwnPropertyDescriptor(object, key));
  return writable !== undefined && typeof value !== 'function';
}
