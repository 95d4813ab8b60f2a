'use strict';
// Slices of arrays and typed arrays, as Python counts them.

const { inspect, types } = require('node:util');
const { missing } = require('../base/native');
const { listAdapter } = require('./containers');

/** @typedef {(number | null)[]} Bounds */

/** @type {(value: unknown) => boolean} */
const isIndexed = (value) => Array.isArray(value) || types.isTypedArray(value);

/** @type {(list: ArrayLike<unknown>, bounds: Bounds) => { first: number, step: number, length: number }} */
function rangeOf(list, bounds) {
  if (!bounds.every((bound) => bound === null || typeof bound === 'bigint' || Number.isInteger(bound))) {
    throw new TypeError(`a slice of an array takes integers or null, not ${inspect(bounds)}`);
  }
  const [start, stop, stride] = bounds.map((bound) => (bound === null ? null : Number(bound)));
  const step = stride ?? 1;
  if (step === 0) throw new RangeError('the step of a slice cannot be zero');
  const [low, high] = step > 0 ? [0, list.length] : [-1, list.length - 1];
  /** @type {(bound: number | null, usual: number) => number} */
  const clamp = (bound, usual) =>
    bound === null ? usual : Math.min(Math.max(bound < 0 ? bound + list.length : bound, low), high);
  const first = clamp(start, step > 0 ? low : high);
  return { first, step, length: Math.max(Math.ceil((clamp(stop, step > 0 ? high : low) - first) / step), 0) };
}

/** @type {(list: any, bounds: Bounds) => unknown} */
exports.slice = (list, bounds) => {
  if (!isIndexed(list)) return missing;
  const { first, step, length } = rangeOf(list, bounds);
  if (step === 1 && !Array.isArray(list)) return list.subarray(first, first + length);
  return Array.from({ length }, (_, index) => list[first + index * step]);
};

/** @type {(list: any, bounds: Bounds, source: any) => void} */
exports.assignSlice = (list, bounds, source) => {
  if (!isIndexed(list)) throw new TypeError(`only an array has slices, and not ${inspect(list)}`);
  if (!isIndexed(source)) throw new TypeError(`a slice of an array takes a list, not ${inspect(source)}`);
  const { first, step, length } = rangeOf(list, bounds);
  const items = [...source];
  if (step === 1 && Array.isArray(list)) return void listAdapter.splice(list, first, length, items);
  if (items.length !== length) throw new RangeError(`this slice takes ${length} items, not ${items.length}`);
  items.forEach((item, index) => (list[first + index * step] = item));
};
