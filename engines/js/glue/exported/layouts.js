'use strict';
// What is known of a record from its hidden class, so that its members need not be examined one by one.

const { addPlainArray, hiddenClassOf } = require('../base/native');

const { getOwnPropertyDescriptor, getOwnPropertyNames, getOwnPropertySymbols, getPrototypeOf, hasOwn } = Object;

/** @typedef {{ keys: string[], tape: number, shape: number }} Layout With its index on the latest tape that has it. */

const mostLayouts = 4096;

/** @type {Map<number, Layout | null>} */
const layouts = new Map();
let latestClass = 0;
/** @type {Layout | null} */
let latestLayout = null;

// V8 has a hidden class for each of these, and others for arrays with holes.
for (const example of [[0], [0.5], ['']]) addPlainArray(example);

/** @type {(object: object) => Layout | null} */
function examine(object) {
  const prototype = getPrototypeOf(object);
  if (prototype !== Object.prototype && prototype !== null) return null;
  if (getOwnPropertySymbols(object).length > 0) return null;
  const keys = getOwnPropertyNames(object);
  for (const key of keys) {
    const member = /** @type {PropertyDescriptor} */ (getOwnPropertyDescriptor(object, key));
    if (!member.enumerable || !hasOwn(member, 'value')) return null;
  }
  return { keys, tape: 0, shape: 0 };
}

/** @type {(object: object) => Layout | null} Only for a literal whose members are all named, enumerable data. */
function recordLayoutOf(object) {
  const hiddenClass = hiddenClassOf(object);
  if (hiddenClass === 0) return null;
  if (hiddenClass === latestClass) return latestLayout;
  let layout = layouts.get(hiddenClass);
  if (layout === undefined) {
    if (layouts.size === mostLayouts) layouts.clear();
    layouts.set(hiddenClass, (layout = examine(object)));
  }
  latestClass = hiddenClass;
  return (latestLayout = layout);
}

/** @param {object} object */
const recordKeysOf = (object) => recordLayoutOf(object)?.keys;

module.exports = { recordKeysOf, recordLayoutOf };
