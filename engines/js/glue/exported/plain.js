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
    // Node's parsers give data whose prototype is null, or an empty object over null.
    const isBare = prototype === null || (getPrototypeOf(prototype) === null && Reflect.ownKeys(prototype).length === 0);
    if (!isBare || types.isModuleNamespaceObject(object)) return false;
  }
  for (const key of getOwnPropertyNames(object)) if (!isData(object, key)) return false;
  for (const key of getOwnPropertySymbols(object)) if (!isData(object, key)) return false;
  return true;
};

/** @type {(object: object, key: PropertyKey) => boolean} */
function isData(object, key) {
  const { value, writable } = /** @type {PropertyDescriptor} */ (getOwnPropertyDescriptor(object, key));
  return writable !== undefined && typeof value !== 'function';
}
