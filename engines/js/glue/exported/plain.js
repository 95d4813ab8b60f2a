'use strict';

const { types } = require('node:util');

const { getOwnPropertyDescriptor, getOwnPropertyNames, getOwnPropertySymbols, getPrototypeOf } = Object;

/**
 * Reads `object`, which is no Proxy, if it is a literal with no function or accessor among its members.
 * @param {object} object
 * @param {object | null} prototype Its own.
 * @param {unknown[]} values Takes the value of each key, from its start.
 * @returns {string[] | undefined} its enumerable keys.
 */
function readRecord(object, prototype, values) {
  if (prototype !== Object.prototype) {
    if (prototype === null ? types.isModuleNamespaceObject(object) : !isRoot(prototype)) return undefined;
  }
  const keys = getOwnPropertyNames(object);
  let count = 0;
  for (let index = 0; index < keys.length; index++) {
    const member = dataMember(object, keys[index]);
    if (member === undefined) return undefined;
    if (!member.enumerable) continue;
    keys[count] = keys[index];
    values[count++] = member.value;
  }
  if (count < keys.length) keys.length = count;
  for (const key of getOwnPropertySymbols(object)) if (dataMember(object, key) === undefined) return undefined;
  return keys;
}

/** @param {object} object */
const isRecord = (object) => readRecord(object, getPrototypeOf(object), []) !== undefined;

/** @param {object} prototype A `vm` context has its own `Object.prototype`, and Node's parsers use an empty one. */
function isRoot(prototype) {
  if (getPrototypeOf(prototype) !== null) return false;
  return Object.hasOwn(prototype, 'isPrototypeOf') || Reflect.ownKeys(prototype).length === 0;
}

/** @type {(object: object, key: PropertyKey) => PropertyDescriptor | undefined} */
function dataMember(object, key) {
  const member = /** @type {PropertyDescriptor} */ (getOwnPropertyDescriptor(object, key));
  return member.writable !== undefined && typeof member.value !== 'function' ? member : undefined;
}

/**
 * What an array has besides its items, if it is the match of a regular expression. Its `input` is left out, since
 * every match of a long text would copy all of it.
 * @type {(array: any) => object | undefined}
 */
function matchMembers(array) {
  if (typeof array.index !== 'number' || !Object.hasOwn(array, 'groups')) return undefined;
  const { index, groups, indices } = array;
  return indices === undefined ? { index, groups } : { index, groups, indices };
}

/**
 * For exporter.cpp, which reads the commonest literals and arrays by itself.
 * @param {any} object A Proxy only for `koine.copy`, since other languages take one of an array for a list.
 * @param {boolean} deep Whether sets and subclasses are copied too.
 * @returns {[unknown[], object | undefined] | undefined} a map's values and its keys, a list's items and its
 *   `matchMembers`, or nothing for what is not copied.
 */
function partsToCopy(object, deep) {
  if (types.isProxy(object)) return Array.isArray(object) ? [Array.from(object), undefined] : undefined;
  const prototype = getPrototypeOf(object);
  // In every realm `Array.prototype` is an array, and a subclass's prototype is not.
  if (Array.isArray(object)) return deep || Array.isArray(prototype) ? [object, matchMembers(object)] : undefined;
  /** @type {unknown[]} */
  const values = [];
  const keys = readRecord(object, prototype, values);
  if (keys) return [values, keys];
  if (types.isMap(object) && (deep || prototype === Map.prototype))
    return [[...Map.prototype.values.call(object)], [...Map.prototype.keys.call(object)]];
  return deep && types.isSet(object) ? [[...Set.prototype.values.call(object)], undefined] : undefined;
}

module.exports = { isRecord, matchMembers, partsToCopy };
