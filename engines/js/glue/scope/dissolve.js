'use strict';

const { types } = require('node:util');
const native = require('../base/native');

const mostObjectsSearched = 1000;

/** @type {(object: object) => Iterable<unknown>} Calls no getter. */
function partsOf(object) {
  if (ArrayBuffer.isView(object)) return [];
  if (Array.isArray(object)) return Object.values(object);
  if (types.isMap(object)) return [...Map.prototype.keys.call(object), ...Map.prototype.values.call(object)];
  if (types.isSet(object)) return Set.prototype.values.call(object);
  return Object.values(Object.getOwnPropertyDescriptors(object)).map(({ value }) => value);
}

/**
 * Whether `root` may keep another language's object alive. Data too large to search is taken to.
 * @param {unknown} root
 */
exports.holdsForeignObject = (root) => {
  const met = new Set([root]);
  for (const value of met) {
    if (types.isProxy(value)) {
      if (native.handlerOf(value)) return true;
    } else if (typeof value === 'object' && value !== null) {
      if (Array.isArray(value) && value.length > mostObjectsSearched) return true;
      for (const part of partsOf(value)) if (Object(part) === part) met.add(part);
    }
    if (met.size > mostObjectsSearched) return true;
  }
  return false;
};
