'use strict';
// Typed arrays in the terms of the buffer protocol, whose formats are those of Python's struct module.

const { types } = require('node:util');
const native = require('./native');

/** @type {[string, any][]} */
const formats = Object.entries({
  b: Int8Array,
  B: Uint8Array,
  h: Int16Array,
  H: Uint16Array,
  i: Int32Array,
  I: Uint32Array,
  q: BigInt64Array,
  Q: BigUint64Array,
  e: Float16Array,
  f: Float32Array,
  d: Float64Array,
});

/** The formats whose size depends on the platform, and the truth value, each with the fixed ones it may equal. */
const synonyms = new Map(Object.entries({ l: 'iq', L: 'IQ', n: 'iq', N: 'IQ', c: 'B', '?': 'B' }));

/** @param {ArrayBufferView | ArrayBufferLike} value */
exports.layoutOf = (value) => {
  const known = formats.find(([, type]) => value instanceof type);
  if (known) return { array: value, format: known[0], itemSize: known[1].BYTES_PER_ELEMENT };
  const array = ArrayBuffer.isView(value)
    ? new Uint8Array(value.buffer, value.byteOffset, value.byteLength)
    : new Uint8Array(value);
  return { array, format: 'B', itemSize: 1 };
};

/** V8 counts foreign memory once, with its proxy or its first view. Each further count could force a collection. */
const viewed = new WeakSet();
/** @type {WeakMap<ArrayBuffer, unknown>} A first view keeps its proxy, and so the memory stays counted. */
const sources = new WeakMap();

/** @param {unknown} source */
exports.view = (source) => {
  if (types.isTypedArray(source)) return source;
  const handler = native.handlerOf(source);
  if (!handler) throw new TypeError("koine.view takes another language's buffer, such as a numpy array");
  const [memory, format, itemSize] = native.share(handler, viewed.has(handler));
  if (!viewed.has(handler)) sources.set(memory, source);
  viewed.add(handler);
  const code = format.replace(/^[@=<]/, '');
  const codes = [...(synonyms.get(code) ?? [code])];
  const known = formats.find(([candidate, type]) => codes.includes(candidate) && type.BYTES_PER_ELEMENT === itemSize);
  if (!known) throw new TypeError(`no typed array holds items of the format '${format}'`);
  return new known[1](memory);
};
