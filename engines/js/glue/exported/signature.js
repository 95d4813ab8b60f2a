'use strict';
// What a function's source tells of it.

const { readFileSync } = require('node:fs');
const { isAbsolute } = require('node:path');
const { fileURLToPath } = require('node:url');
const { types } = require('node:util');
const native = require('../base/native');
const { noteIn, rewrittenSource } = require('../base/spelling');
const { docBefore } = require('../source/doc_comments');
const { parseFunction } = require('../source/parse');

/** @typedef {import('../source/references').Node} Node */
/** @typedef {import('../base/types').Parameter} Parameter */

/** @type {(nodes: Node[]) => Parameter[]} */
function parametersOf(nodes) {
  const firstOptional = nodes.findIndex(({ type }) => type === 'AssignmentPattern' || type === 'RestElement');
  return nodes.map((node, index) => ({
    name: (node.left ?? node.argument ?? node).name ?? `arg${index}`,
    required: firstOptional < 0 || index < firstOptional,
    kind: node.type === 'RestElement' ? 'rest' : 'positional',
  }));
}

/** @type {(value: Function, node: Node) => Parameter[] | null} */
function parametersOfClass(value, node) {
  const constructor = node.body.body.find((/** @type {Node} */ { kind }) => kind === 'constructor');
  if (constructor) return parametersOf(constructor.value.params);
  if (!node.superClass) return [];
  const base = Object.getPrototypeOf(value);
  const handler = native.handlerOf(base);
  return (handler ? native.operate(handler, 'signature') : study(base)).parameters ?? null;
}

/** @type {(value: Function, source: string) => string | null} V8 keeps no comment that stands before a function. */
function docInFile(value, source) {
  const [name = '', line] = native.placeOf(value);
  const file = name.startsWith('file:') ? fileURLToPath(name) : name;
  if (!isAbsolute(file)) return null;
  let text;
  try {
    text = readFileSync(file, 'utf8');
  } catch {
    // The name may be that of a file which is gone, or on a client's machine.
    return null;
  }
  const start = text.lastIndexOf(source, text.split('\n', line + 1).join('\n').length);
  return start < 0 ? null : docBefore(text, start);
}

/** @type {WeakMap<Function, { doc: string | null, parameters: Parameter[] | null }>} */
const studied = new WeakMap();

/** @param {Function} value */
function study(value) {
  return studied.getOrInsertComputed(value, () => {
    const source = rewrittenSource(value);
    const parsed = types.isProxy(value) ? undefined : parseFunction(source);
    if (!parsed) return { doc: null, parameters: null };
    const { code, node } = parsed;
    const head = code.slice((node.params?.at(-1) ?? node.superClass)?.end ?? node.start, node.body.start);
    return {
      doc: noteIn(head) ?? docInFile(value, source),
      parameters: node.params ? parametersOf(node.params) : parametersOfClass(value, node),
    };
  });
}

/** @param {unknown} value */
exports.signature = (value) => {
  if (typeof value !== 'function') return native.missing;
  return { name: typeof value.name === 'string' ? value.name : '', ...study(value) };
};
