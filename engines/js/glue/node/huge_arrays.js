'use strict';
// `fill` and `Array.from` look for no interrupt, so a full heap cannot end them. They run on until V8 aborts.

const { types } = require('node:util');
const { replace } = require('../base/replacements');

const bytesPerItem = 8;
/** A longer array is a hash table, which V8 cannot grow much past `mostSparseItems`. */
const longestDense = 2 ** 27;
const mostSparseItems = 2 ** 24;
const longestArray = 2 ** 32 - 1;

/** @type {(bound: number, length: number) => number} */
const place = (bound, length) => (bound < 0 ? Math.max(length + bound, 0) : Math.min(bound, length));

/** @type {(value: any) => number} */
const toInteger = (value) => Math.trunc(value) || 0;

/** @type {(source: unknown) => unknown} That of an array-like object, where reading it runs none of its code. */
const plainLength = (source) =>
  typeof source === 'object' && source !== null && !Array.isArray(source) && !types.isProxy(source)
    ? Object.getOwnPropertyDescriptor(source, 'length')?.value
    : undefined;

/** @param {() => void} overflowHeap */
exports.refuseHugeArrays = (overflowHeap) => {
  /** @type {(count: number, length: number) => void} */
  function checkRoom(count, length) {
    if (count <= mostSparseItems) return;
    if (count * bytesPerItem > require('node:v8').getHeapStatistics().heap_size_limit) overflowHeap();
    if (length > longestDense) throw new RangeError(`an array of ${length} items is too long to be filled`);
  }

  const { from } = Array;
  const { fill } = Array.prototype;
  replace(Array, {
    /** @type {(this: unknown, source: any, ...rest: any[]) => unknown} */
    from(source, ...rest) {
      const length = this === Array ? plainLength(source) : undefined;
      if (typeof length === 'number' && length <= longestArray) checkRoom(length, length);
      return Reflect.apply(from, this, [source, ...rest]);
    },
  });
  replace(Array.prototype, {
    /** @type {(this: unknown[], item: unknown, start?: any, end?: any) => unknown} */
    fill(item, start = 0, end = Infinity) {
      if (!Array.isArray(this) || types.isProxy(this) || this.length <= mostSparseItems) {
        return fill.call(this, item, start, end);
      }
      const { length } = this;
      const [first, last] = [place(toInteger(start), length), place(toInteger(end), length)];
      checkRoom(last - first, length);
      return fill.call(this, item, first, last);
    },
  });
};
