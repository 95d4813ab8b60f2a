'use strict';
// Writes data onto a tape that export.cpp reads. A cell is a number, or a NaN that holds an operation and its operand.

const { isMap, isProxy, isSet } = require('node:util').types;
const { recordLayoutOf } = require('./layouts');
const { matchMembers, readRecord } = require('./plain');

const Op = Object.freeze({
  null: 0,
  boolean: 1,
  notANumber: 2,
  text: 3,
  leaf: 4,
  tooDeep: 5,
  again: 6,
  list: 7,
  map: 8,
  record: 9,
  shape: 10,
  /** A list, and then a record of its members. */
  match: 11,
});
const metAgain = 16;
/** The upper word of an operation's cell, which the operation completes. */
const operationMark = 0xfff10000 | 0;

const longestInlineText = 1024;
/** The pieces are joined in batches, since a long array is slow to grow. */
const textsInBatch = 1024;
const mostInlineText = 1 << 26;
/** export.cpp takes a longer array of cells for its own. */
const keptCells = 1 << 12;

/** @typedef {{ cells: Float64Array, words: Int32Array }} Cells Two views of one buffer. */

/** @type {(cells: Float64Array) => Cells} */
const withWords = (cells) => ({ cells, words: new Int32Array(cells.buffer) });

/** @type {Cells | undefined} Free for the next tape. */
let spareCells;
let tapeCount = 0;

/** @type {(some: string[], others: string[]) => boolean} */
function areSame(some, others) {
  if (some.length !== others.length) return false;
  for (let index = 0; index < some.length; index++) if (some[index] !== others[index]) return false;
  return true;
}

class Tape {
  #number = ++tapeCount;
  cells;
  #words;
  length = 0;
  /** @type {string[]} */
  #texts = [];
  #joinedTexts = '';
  #textLength = 0;
  /** @type {unknown[]} What C++ converts one by one. */
  leaves = [];
  /** Negative once the data has proved too large. */
  room;
  /** @type {Map<object, number>} */
  #positions = new Map();
  /** @type {Map<string, { keys: string[], index: number }> | undefined} Those with no layout, by their first key. */
  #shapes;
  #shapeCount = 0;
  /** @type {unknown[][]} Those of the records being written. */
  #valuesByDepth = [];
  #deep;
  #maxDepth;

  /**
   * @param {Cells} start
   * @param {boolean} deep Whether sets and subclasses are copied too.
   * @param {number} maxDepth
   * @param {number} maxItems
   */
  constructor({ cells, words }, deep, maxDepth, maxItems) {
    this.cells = cells;
    this.#words = words;
    this.#deep = deep;
    this.#maxDepth = maxDepth;
    this.room = maxItems;
  }

  /** The short strings, end to end. */
  get text() {
    return this.#joinedTexts + this.#texts.join('');
  }

  /** @type {(value: unknown, depth: number) => void} */
  write(value, depth) {
    if (typeof value === 'number') this.#writeNumber(value);
    else if (typeof value === 'string') this.#writeText(value);
    else if (typeof value === 'boolean') this.#put(Op.boolean, value ? 1 : 0);
    else if (value === null || value === undefined) this.#put(Op.null, 0);
    else if (typeof value === 'object') this.#writeObject(value, depth);
    else this.#putLeaf(Op.leaf, value);
  }

  /** @param {number} number */
  #writeNumber(number) {
    if (Number.isNaN(number)) return this.#put(Op.notANumber, 0);
    if (this.length === this.cells.length) this.#grow();
    this.cells[this.length++] = number;
  }

  /** @param {string} text */
  #writeText(text) {
    // Two lone surrogates, end to end, would make a pair.
    if (text.length > longestInlineText || this.#textLength > mostInlineText || !text.isWellFormed()) {
      return this.#putLeaf(Op.leaf, text);
    }
    if (this.#texts.push(text) === textsInBatch) [this.#joinedTexts, this.#texts] = [this.text, []];
    this.#textLength += text.length;
    this.#put(Op.text, text.length);
  }

  /** @type {(object: any, depth: number) => void} */
  #writeObject(object, depth) {
    const earlier = this.#positions.get(object);
    if (earlier !== undefined) {
      this.#words[2 * earlier + 1] |= metAgain;
      this.#put(Op.again, earlier);
      return this.#putLeaf(Op.leaf, object);
    }
    const layout = depth < this.#maxDepth ? recordLayoutOf(object) : null;
    if (layout === null) return this.#writeExamined(object, depth);
    const { keys } = layout;
    const values = (this.#valuesByDepth[depth] ??= []);
    // In such a loop V8 reads each member by its place. Inherited keys come last.
    let count = 0;
    for (const key in object) {
      if (count === keys.length) break;
      if (typeof (values[count++] = object[key]) === 'function') return this.#putLeaf(Op.leaf, object);
    }
    if (layout.tape !== this.#number) {
      layout.tape = this.#number;
      layout.shape = this.#writeShape(keys);
    }
    if (!this.#open(object, Op.record, layout.shape, keys.length)) return;
    for (let index = 0; index < keys.length; index++) this.write(values[index], depth + 1);
  }

  /** @type {(object: any, depth: number) => void} */
  #writeExamined(object, depth) {
    if (isProxy(object)) return this.#putLeaf(Op.leaf, object);
    const prototype = Object.getPrototypeOf(object);
    const values = (this.#valuesByDepth[depth] ??= []);
    const keys = Array.isArray(object) ? undefined : readRecord(object, prototype, values);
    const op = keys ? Op.record : this.#opFor(object, prototype);
    if (op === Op.leaf) return this.#putLeaf(Op.leaf, object);
    if (depth >= this.#maxDepth) return this.#putLeaf(Op.tooDeep, object);

    if (keys) {
      if (!this.#open(object, op, this.#shapeOf(keys), keys.length)) return;
      for (let index = 0; index < keys.length; index++) this.write(values[index], depth + 1);
    } else if (op === Op.list) {
      const items = Array.isArray(object) ? object : [...Set.prototype.values.call(object)];
      const { length } = items;
      const members = matchMembers(items);
      if (!this.#open(object, members ? Op.match : op, length, length)) return;
      for (let index = 0; index < length; index++) this.write(items[index], depth + 1);
      if (members) this.write(members, depth + 1);
    } else {
      const entries = [...Map.prototype.entries.call(object)];
      if (!this.#open(object, op, entries.length, entries.length)) return;
      for (const [key, item] of entries) {
        this.write(key, depth + 1);
        this.write(item, depth + 1);
      }
    }
  }

  /** @type {(object: object, prototype: object | null) => number} For what is no record. */
  #opFor(object, prototype) {
    // In every realm `Array.prototype` is an array, and a subclass's prototype is not.
    if (Array.isArray(object)) return this.#deep || Array.isArray(prototype) ? Op.list : Op.leaf;
    if (isMap(object)) return this.#deep || prototype === Map.prototype ? Op.map : Op.leaf;
    return this.#deep && isSet(object) ? Op.list : Op.leaf;
  }

  /** @type {(container: object, op: number, operand: number, size: number) => boolean} */
  #open(container, op, operand, size) {
    this.#positions.set(container, this.length);
    this.#put(op, operand);
    return (this.room -= size) >= 0;
  }

  /** @param {string[]} keys */
  #shapeOf(keys) {
    const known = (this.#shapes ??= new Map()).get(keys[0]);
    if (known !== undefined && areSame(known.keys, keys)) return known.index;
    this.#shapes.set(keys[0], { keys, index: this.#shapeCount });
    return this.#writeShape(keys);
  }

  /** @param {string[]} keys */
  #writeShape(keys) {
    this.#put(Op.shape, keys.length);
    for (const key of keys) this.#writeText(key);
    return this.#shapeCount++;
  }

  /** @type {(op: number, leaf: unknown) => void} */
  #putLeaf(op, leaf) {
    this.#put(op, this.leaves.push(leaf) - 1);
  }

  /** @type {(op: number, operand: number) => void} */
  #put(op, operand) {
    if (this.length === this.cells.length) this.#grow();
    this.#words[2 * this.length] = operand;
    this.#words[2 * this.length++ + 1] = operationMark | op;
  }

  #grow() {
    const { cells, words } = withWords(new Float64Array(this.length * 4));
    // As words, since a NaN need not keep its bits.
    words.set(this.#words);
    this.cells = cells;
    this.#words = words;
  }
}

/** @type {(values: unknown[], deep: boolean, maxDepth: number, maxItems: number) => Tape | undefined} */
exports.flatten = (values, deep, maxDepth, maxItems) => {
  const borrowed = spareCells ?? withWords(new Float64Array(keptCells));
  const tape = new Tape(borrowed, deep, maxDepth, maxItems);
  // A getter on an array's index may make a copy of its own meanwhile.
  spareCells = undefined;
  for (const value of values) tape.write(value, 0);
  spareCells = borrowed;
  return tape.room < 0 ? undefined : tape;
};
