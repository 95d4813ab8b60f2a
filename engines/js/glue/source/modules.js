'use strict';
// Takes the `import` and `export` declarations out of a script, which runs as the body of a function.

const { added, prefix } = require('../base/spelling');

/** @typedef {import('./references').Node} Node */
/** @typedef {InstanceType<typeof import('./edits').Edits>} Edits */

/**
 * @typedef {object} Import
 * @property {string} specifier
 * @property {Record<string, string>} attributes
 * @property {[local: string, exported: string | null][]} names Null stands for the namespace.
 * @property {[as: string | null, exported: string | null][]} passedOn What the script exports of it. Two nulls are `*`.
 */

/**
 * @typedef {object} Linkage
 * @property {Import[]} imports
 * @property {[as: string, local: string][]} exports Of the script's own names. `default` names an expression's value.
 */

const gap = String.raw`(?:\s|/\*[^]*?\*/|//.*)*`;
const exportDefault = new RegExp(`export${gap}default`, 'y');
const functionKeywords = new RegExp(String.raw`(?:async${gap})?function(?:${gap}\*)?`, 'y');

/** @type {(pattern: RegExp, code: string, start: number) => number} */
function endOf(pattern, code, start) {
  pattern.lastIndex = start;
  pattern.test(code);
  return pattern.lastIndex;
}

/** @type {(node: Node) => string} */
const nameOf = (node) => node.name ?? node.value;

/** @type {(node: Node) => boolean} */
const isModuleSyntax = (node) => /^(Import|Export)/.test(node.type);

/** @type {(node: Node) => Import} */
function importOf({ type, source, attributes, specifiers, exported }) {
  /** @type {Import} */
  const taken = {
    specifier: source.value,
    attributes: Object.fromEntries(attributes.map((/** @type {Node} */ { key, value }) => [nameOf(key), value.value])),
    names: [],
    passedOn: type === 'ExportAllDeclaration' ? [[exported && nameOf(exported), null]] : [],
  };
  for (const { type, local, imported, exported } of specifiers ?? []) {
    if (type === 'ExportSpecifier') taken.passedOn.push([nameOf(exported), nameOf(local)]);
    else if (type === 'ImportSpecifier') taken.names.push([local.name, nameOf(imported)]);
    else taken.names.push([local.name, type === 'ImportDefaultSpecifier' ? 'default' : null]);
  }
  return taken;
}

/** @type {(node: Node, code: string, edits: Edits) => string} For one without a name. Gives what must run first. */
function takeDefault({ declaration, start, end }, code, edits) {
  if (declaration.type === 'FunctionDeclaration') {
    const nameStart = endOf(functionKeywords, code, declaration.start);
    edits.replace(start, declaration.start, ';');
    edits.replace(nameStart, nameStart, added(` ${prefix}Default`));
    return `${prefix}.file.exportFunction(${prefix}Default);`;
  }
  // The property names a function or class, as the declaration would.
  edits.replace(start, endOf(exportDefault, code, start), `;${prefix}.file.exportDefault({default:`);
  edits.wrap({ start, end: code[end - 1] === ';' ? end - 1 : end }, '', '}.default);');
  return '';
}

/** @type {(tree: Node, code: string, edits: Edits) => Linkage & { prologue: string }} */
function takeModuleSyntax(tree, code, edits) {
  /** @type {Import[]} */
  const imports = [];
  /** @type {Linkage['exports']} */
  const named = [];
  let prologue = '';
  for (const node of tree.body.filter(isModuleSyntax)) {
    const { declaration, start, end } = node;
    const isDefault = node.type === 'ExportDefaultDeclaration';
    if (!declaration) {
      edits.replace(start, end, ';');
      if (node.source) imports.push(importOf(node));
      else for (const { exported, local } of node.specifiers) named.push([nameOf(exported), local.name]);
    } else if (isDefault && !(declaration.id && declaration.type.endsWith('Declaration'))) {
      prologue = takeDefault(node, code, edits);
      named.push(['default', 'default']);
    } else {
      edits.replace(start, declaration.start, ';');
      const names = declaration.declarations?.flatMap((/** @type {Node} */ { names }) => names) ?? [declaration.id.name];
      for (const name of names) named.push([isDefault ? 'default' : name, name]);
    }
  }
  const origins = new Map(imports.flatMap((from) => from.names.map(([local, name]) => [local, { from, name }])));
  for (const [as, local] of named) {
    const origin = origins.get(local);
    origin?.from.passedOn.push([as, origin.name]);
  }
  const exports = named.filter(([, local]) => !origins.has(local));
  return { imports, exports, prologue };
}

const quote = JSON.stringify;

/** @param {string | null} name Node's hints repeat the declaration, so quotes are kept for the names that need them. */
const spelt = (name) => (/^[a-z_$][\w$]*$/i.test(String(name)) ? name : quote(name));

/** @type {(names: Import['passedOn'], specifier: string, attributes: object) => string} Source for a real module. */
function reexport(names, specifier, attributes) {
  const listed = names.filter(([, name]) => name !== null).map(([as, name]) => `${spelt(name)} as ${spelt(as)}`);
  const whole = names.filter(([, name]) => name === null).map(([as]) => (as === null ? '*' : `* as ${spelt(as)}`));
  const from = `from ${quote(specifier)} with ${quote(attributes)};`;
  return [`{ ${listed.join(', ')} }`, ...whole].map((what) => `export ${what}\n${from}`).join('\n');
}

module.exports = { isModuleSyntax, reexport, takeModuleSyntax };
