'use strict';
// What other languages' operators mean for a JavaScript object.

const { inspect, types } = require('node:util');
const { missing } = require('../base/native');
const { isRecord } = require('./plain');

/** @param {unknown} value */
const display = (value) => inspect(value);

/** @type {(value: any) => number | bigint | undefined} What its `valueOf` makes of it, if that is a number. */
function numberOf(value) {
  const primitive = value[Symbol.toPrimitive]?.('number') ?? value.valueOf?.();
  return typeof primitive === 'number' || typeof primitive === 'bigint' ? primitive : undefined;
}

/** @type {(apply: (left: any, right: any) => unknown) => (value: any, operand: any, reflected: boolean) => unknown} */
const numeric = (apply) => (value, operand, reflected) => {
  const own = numberOf(value);
  const other = operand === null ? undefined : numberOf(operand);
  if (own === undefined || other === undefined) return missing;
  return reflected ? apply(other, own) : apply(own, other);
};

/** @type {(list: any, bounds: (number | null)[]) => unknown} As Python slices. */
function slice(list, [start, stop, stride]) {
  if (!Array.isArray(list) && !types.isTypedArray(list)) return missing;
  const step = stride ?? 1;
  if (step === 0) throw new RangeError('the step of a slice cannot be zero');
  const [low, high] = step > 0 ? [0, list.length] : [-1, list.length - 1];
  /** @type {(bound: number | null, usual: number) => number} */
  const clamp = (bound, usual) =>
    bound === null ? usual : Math.min(Math.max(bound < 0 ? bound + list.length : bound, low), high);
  const first = clamp(start, step > 0 ? low : high);
  const length = Math.max(Math.ceil((clamp(stop, step > 0 ? high : low) - first) / step), 0);
  if (step === 1 && !Array.isArray(list)) return list.subarray(first, first + length);
  return Array.from({ length }, (_, index) => list[first + index * step]);
}

/** @type {Record<string, (value: any, operand: any, reflected: boolean) => unknown>} */
const operators = {
  add: numeric((left, right) => left + right),
  subtract: numeric((left, right) => left - right),
  multiply: numeric((left, right) => left * right),
  divide: numeric((left, right) => left / right),
  less: numeric((left, right) => left < right),
  less_equal: numeric((left, right) => left <= right),
  greater: numeric((left, right) => left > right),
  greater_equal: numeric((left, right) => left >= right),
  contains(value, operand) {
    if (Array.isArray(value) || types.isTypedArray(value)) return Array.prototype.includes.call(value, operand);
    return typeof value.has === 'function' ? Boolean(value.has(operand)) : missing;
  },
  instance_check: (value, operand) => (typeof value === 'function' ? operand instanceof value : missing),
  length(value) {
    if (typeof value !== 'object') return missing;
    if (!types.isProxy(value) && isRecord(value)) return Object.keys(value).length;
    return [value.length, value.size].find(Number.isInteger) ?? missing;
  },
  to_integer(value) {
    const number = numberOf(value);
    return typeof number === 'number' ? BigInt(Math.trunc(number)) : (number ?? missing);
  },
  to_real: (value) => (numberOf(value) === undefined ? missing : Number(numberOf(value))),
  to_text(value) {
    const hasOwnText = typeof value !== 'function' && !Array.isArray(value) && typeof value.toString === 'function';
    return hasOwnText && value.toString !== Object.prototype.toString ? String(value) : display(value);
  },
  slice,
  enter: (value) => (typeof value[Symbol.dispose] === 'function' ? value : missing),
  leave(value) {
    if (typeof value[Symbol.dispose] !== 'function') return missing;
    value[Symbol.dispose]();
    return false;
  },
};

/** @type {(value: unknown, name: string, operand: unknown, reflected: boolean) => unknown} */
const operate = (value, name, operand, reflected) =>
  name in operators ? operators[name](value, operand, reflected) : missing;

module.exports = { display, operate };
