'use strict';
// What other languages' operators mean for a JavaScript object.

const { fileURLToPath } = require('node:url');
const { inspect, types } = require('node:util');
const { live } = require('../base/live');
const { missing } = require('../base/native');
const { baseMember, derive } = require('./derive');
const { hasMethod, isFileUrl } = require('./object');
const { isRecord } = require('./plain');
const { signature } = require('./signature');
const { slice } = require('./slices');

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

/** @type {(method: 'next' | 'throw') => (generator: any, operand: unknown) => unknown} */
const resuming = (method) => (generator, operand) => {
  const isAsync = Symbol.asyncIterator in Object(generator);
  if (!(isAsync || Symbol.iterator in Object(generator)) || !hasMethod(generator, method)) return missing;
  /** @param {IteratorResult<unknown>} result */
  const stepOf = ({ done, value }) => [Boolean(done), value];
  const result = generator[method](operand);
  return isAsync ? Promise.resolve(result).then(stepOf) : stepOf(result);
};

/** @param {any} value */
function lineage(value) {
  const classes = [];
  let level = typeof value === 'function' ? value.prototype : Object.getPrototypeOf(value);
  for (; Object(level) === level && level !== Object.prototype; level = Object.getPrototypeOf(level)) {
    const type = Object.getOwnPropertyDescriptor(level, 'constructor')?.value;
    if (typeof type === 'function') classes.push(type);
  }
  return classes;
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
  enter_async: (value) => (typeof value[Symbol.asyncDispose] === 'function' ? Promise.resolve(live(value)) : missing),
  leave_async(value) {
    if (typeof value[Symbol.asyncDispose] !== 'function') return missing;
    return Promise.resolve(value[Symbol.asyncDispose]()).then(() => false);
  },
  json_value: (value) => (hasMethod(Object(value), 'toJSON') ? value.toJSON('') : missing),
  path_text: (value) => (isFileUrl(value) ? fileURLToPath(value) : missing),
  signature,
  send: resuming('next'),
  raise: resuming('throw'),
  lineage,
  derive,
  base_member: baseMember,
  // Few processes need it, so the start does not wait for it to load.
  description: (value) => (typeof value === 'function' ? require('../describe/description').description(value) : missing),
};

/** @type {(value: unknown, name: string, operand: unknown, reflected: boolean) => unknown} */
const operate = (value, name, operand, reflected) =>
  name in operators ? operators[name](value, operand, reflected) : missing;

module.exports = { display, operate };
