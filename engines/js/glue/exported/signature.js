'use strict';
// What a function's source tells of it.

const { readFileSync } = require('node:fs');
const { isAbsolute } = require('node:path');
const { fileURLToPath } = require('node:url');
const { types } = require('node:util');
const native = require('../base/native');
const { noteIn, rewrittenSource } = require('../base/spelling');
const { docBefore, typedefsFor, typedefsIn, unpackDocs } = require('../source/doc_comments');
const { parseFunction } = require('../source/parse');

/** @typedef {import('../source/references').Node} Node */
/** @typedef {import('../base/types').Parameter} Parameter */
/** @typedef {import('../source/doc_comments').Docs} Docs */

/**
 * `params` have their positions in `code`. A class that inherits its constructor has none.
 * @typedef {Docs & { code: string, params: Node[] | undefined, constructorDoc: string | null }} Source
 */

/** @type {(nodes: Node[]) => Parameter[]} */
function parametersOf(nodes) {
  const firstOptional = nodes.findIndex(({ type }) => type === 'AssignmentPattern' || type === 'RestElement');
  return nodes.map((node, index) => ({
    name: (node.left ?? node.argument ?? node).name ?? `arg${index}`,
    required: firstOptional < 0 || index < firstOptional,
    kind: node.type === 'RestElement' ? 'rest' : 'positional',
  }));
}

/** @type {(value: Function, source: string) => Docs} V8 keeps no comment that stands before a function. */
function docsInFile(value, source) {
  const none = { doc: null, typedefs: [] };
  const [name = '', line] = native.placeOf(value);
  const file = name.startsWith('file:') ? fileURLToPath(name) : name;
  if (!isAbsolute(file)) return none;
  let text;
  try {
    text = readFileSync(file, 'utf8');
  } catch {
    // The name may be that of a file which is gone, or on a client's machine.
    return none;
  }
  const start = text.lastIndexOf(source, text.split('\n', line + 1).join('\n').length);
  const doc = start < 0 ? null : docBefore(text, start);
  return { doc, typedefs: typedefsFor(`${doc} ${source}`, typedefsIn(text)) };
}

/** @type {(value: Function) => Source | undefined} */
function readSource(value) {
  const source = rewrittenSource(value);
  const parsed = types.isProxy(value) ? undefined : parseFunction(source);
  if (!parsed) return undefined;
  const { code, node } = parsed;
  /** @param {Node} definition */
  function docsNotedIn({ params, superClass, start, body }) {
    const noted = noteIn(code.slice((params?.at(-1) ?? superClass)?.end ?? start, body.start));
    return noted === undefined ? undefined : unpackDocs(noted);
  }
  const { doc, typedefs } = docsNotedIn(node) ?? docsInFile(value, source);
  if (node.params) return { code, doc, typedefs, params: node.params, constructorDoc: null };
  const constructor = node.body.body.find((/** @type {Node} */ { kind }) => kind === 'constructor');
  if (!constructor) return { code, doc, typedefs, params: node.superClass ? undefined : [], constructorDoc: null };
  return {
    code,
    doc,
    typedefs: [...typedefs, ...(docsNotedIn(constructor.value)?.typedefs ?? [])],
    params: constructor.value.params,
    constructorDoc: docBefore(code, constructor.start),
  };
}

/** @type {WeakMap<Function, { doc: string | null, parameters: Parameter[] | null }>} */
const studied = new WeakMap();

/** @type {(value: Function) => { doc: string | null, parameters: Parameter[] | null }} */
function study(value) {
  return studied.getOrInsertComputed(value, () => {
    const source = readSource(value);
    if (!source) return { doc: null, parameters: null };
    if (source.params) return { doc: source.doc, parameters: parametersOf(source.params) };
    const base = Object.getPrototypeOf(value);
    const handler = native.handlerOf(base);
    const { parameters = null } = handler ? native.operate(handler, 'signature') : study(base);
    return { doc: source.doc, parameters };
  });
}

/** @param {Function} value */
const nameOf = (value) => (typeof value.name === 'string' ? value.name : '');

/** @param {unknown} value */
const signature = (value) => (typeof value === 'function' ? { name: nameOf(value), ...study(value) } : native.missing);

module.exports = { nameOf, parametersOf, readSource, signature };
