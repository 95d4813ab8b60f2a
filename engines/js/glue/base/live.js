'use strict';

const { types } = require('node:util');
const native = require('./native');

/** @type {(value: unknown, holder?: object) => unknown} Marks a result to leave as a property of `holder` would. */
exports.live = (value, holder) => {
  if (Object(value) !== value || types.isDate(value) || types.isUint8Array(value)) return value;
  const marker = native.mark('ref', value);
  return typeof value === 'function' ? Object.assign(marker, { receiver: holder }) : marker;
};
