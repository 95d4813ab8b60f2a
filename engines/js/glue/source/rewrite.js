'use strict';
// Turns a script into a function of the cells that hold its workspace's names, with every line kept in place.

const { Edits } = require('./edits');
const { parse } = require('./parse');
const { analyse, usesStrict } = require('./references');
const { added, cell, prefix, spell } = require('./spelling');

/** @typedef {import('./references').Node} Node */
/** @typedef {InstanceType<typeof import('./references').Findings>} Findings */
/** @typedef {InstanceType<typeof Edits>} Changes */

/**
 * @typedef {object} Import
 * @property {string} specifier
 * @property {Record<string, string>} attributes
 * @property {[local: string, exported: string | null][]} names Null stands for the namespace.
 */

/**
 * @typedef {object} Plan How to call a rewritten script, which is a function of the File, the `cells` and the
 *   `fileNames`. If `dynamic`, it takes the scope as an object first, and gives that function.
 * @property {boolean} dynamic
 * @property {string[]} cells
 * @property {string[]} fileNames
 * @property {string[]} direct The names that it does not look for in the workspace.
 * @property {[string, import('./references').Declaration][]} declared
 * @property {string[]} borrowed The declared names that come straight from a library.
 */

/** stack.cpp knows a script's frames by this. */
const signature = '/*koine*/';
const result = `${prefix}Result`;

const fileNames = new Set(['require', 'module', 'exports', '__filename', '__dirname']);
exports.fileNames = fileNames;

/** V8 compiles these into hot loops only while they stay global. */
const intrinsics = new Set(
  `undefined NaN Infinity globalThis isFinite isNaN parseFloat parseInt Array ArrayBuffer Atomics BigInt BigInt64Array
  BigUint64Array Boolean Buffer DataView Date Error Float32Array Float64Array Int8Array Int16Array Int32Array JSON Map
  Math Number Object Promise Reflect RegExp Set String Symbol Uint8Array Uint8ClampedArray Uint16Array Uint32Array
  WeakMap WeakSet`.split(/\s+/),
);

/** @type {(found: Findings, isBound: (name: string) => boolean, edits: Changes) => Record<'cells' | 'direct', string[]>} */
function bindReferences(found, isBound, edits) {
  const cells = new Set(found.declared.keys());
  const direct = new Set();
  for (const { node, use } of found.references) {
    const { name } = node;
    const isGiven = intrinsics.has(name) || fileNames.has(name);
    if (!isGiven || use === 'write' || use === 'strictWrite' || isBound(name)) cells.add(name);
  }
  for (const { node, use } of found.references) {
    const { name, start, end } = node;
    if (!cells.has(name)) {
      direct.add(name);
      continue;
    }
    const separator = use === 'call' && found.statementStarts.has(start) ? added(';') : '';
    const key = found.shorthands.has(start) ? added(name === '__proto__' ? '["__proto__"]:' : `${name}:`) : '';
    edits.replace(start, end, separator + key + spell[use](name));
    const christened = found.christenings.get(node);
    if (christened) edits.wrap(christened, added(`{["${name}"]:`), added(`}.${name}`));
  }
  return { cells: [...cells], direct: [...direct] };
}

/** @type {(node: Node, loop: Node | undefined, edits: Changes) => void} */
function turnIntoAssignments(node, loop, edits) {
  const { declarations, kind, start } = node;
  if (loop?.left) return edits.replace(start, declarations[0].start, ' ');
  edits.replace(start, start + kind.length, 'void(');
  for (const declarator of declarations) {
    if (!declarator.init && kind === 'let') edits.wrap(declarator, '', '=void 0');
  }
  const end = declarations.at(-1).end;
  edits.wrap({ start, end }, '', loop || end !== node.end ? ')' : ');');
}

/** @type {(tree: Node, found: Findings, edits: Changes) => string} Gives what must run first. */
function publishDeclarations(tree, found, edits) {
  const outermost = new Set(tree.body.map((/** @type {Node} */ node) => node.declaration ?? node));
  let hoisted = '';
  for (const node of found.declarations) {
    if (node.type === 'VariableDeclaration') {
      turnIntoAssignments(node, found.heads.get(node), edits);
      continue;
    }
    const publish = `${spell.initialise(node.id.name)}=${node.id.name};`;
    if (node.type === 'FunctionDeclaration' && outermost.has(node)) hoisted += publish;
    else edits.wrap(node, '', publish);
  }
  return hoisted;
}

/** @type {(statement: Node, code: string) => number} Where it ends, less its semicolon. */
const valueEnd = ({ end }, code) => (code[end - 1] === ';' ? end - 1 : end);

/** @type {(node: Node) => string} */
const nameOf = (node) => node.name ?? node.value;

/**
 * Every top-level name is visible anyway, so `export` is dropped.
 * @type {(tree: Node, code: string, edits: Changes) => Import[]}
 */
function takeModuleSyntax(tree, code, edits) {
  /** @type {Import[]} */
  const imports = [];
  for (const node of tree.body) {
    if (!/^(Import|Export)/.test(node.type)) continue;
    const { declaration, source, attributes, start, end } = node;
    if (!declaration) edits.replace(start, end, ';');
    else if (node.type === 'ExportNamedDeclaration' || declaration.id) edits.replace(start, declaration.start, ';');
    else {
      edits.replace(start, code.indexOf('default', start) + 'default'.length, ';void(');
      edits.wrap({ start, end: valueEnd(node, code) }, '', ');');
    }
    if (!source) continue;
    /** @type {Node[]} */
    const specifiers = node.type === 'ImportDeclaration' ? node.specifiers : [];
    imports.push({
      specifier: source.value,
      attributes: Object.fromEntries(
        attributes.map((/** @type {Node} */ { key, value }) => [nameOf(key), value.value]),
      ),
      names: specifiers.map(({ type, local, imported }) => [
        local.name,
        type === 'ImportNamespaceSpecifier' ? null : imported ? nameOf(imported) : 'default',
      ]),
    });
  }
  return imports;
}

/** @type {(statements: Node[], code: string, found: Findings, edits: Changes) => void} */
function keepResult(statements, code, found, edits) {
  const last = statements.findLast((node) => node && !/^(Empty|Break)Statement|FunctionDeclaration/.test(node.type));
  /** @type {Node[][]} */
  let branches = [];
  switch (last?.type) {
    case 'ExpressionStatement':
      found.statementStarts.delete(last.start);
      // After the comma, a function gets no name from the assignment.
      return edits.wrap({ start: last.start, end: valueEnd(last, code) }, `${result}=(0,`, ')');
    case 'BlockStatement':
      branches = [last.body];
      break;
    case 'IfStatement':
      branches = [[last.consequent], [last.alternate]];
      break;
    case 'TryStatement':
      branches = [[last.block], [last.handler?.body]];
      break;
    case 'SwitchStatement':
      branches = last.cases.map((/** @type {Node} */ { consequent }) => consequent);
      break;
    case 'LabeledStatement':
      branches = [[last.body]];
  }
  for (const branch of branches) keepResult(branch, code, found, edits);
}

/** @type {(node: Node) => boolean} */
function isLibrary(node) {
  if (node?.type === 'MemberExpression') return isLibrary(node.object);
  if (node?.type === 'AwaitExpression') return node.argument.type === 'ImportExpression';
  return node?.type === 'CallExpression' && node.callee.name === 'require';
}

/** @param {Findings} found */
function borrowedNames({ declarations, references }) {
  return declarations
    .flatMap((node) => node.declarations ?? [])
    .filter(({ init }) => isLibrary(init))
    .flatMap(({ id }) => references.filter(({ node }) => node.start >= id.start && node.end <= id.end))
    .map(({ node }) => node.name);
}

/** @type {(text: string, filename: string, isBound: (name: string) => boolean) => { code: string, plan: Plan }} */
exports.rewrite = (text, filename, isBound) => {
  const { code, tree } = parse(text, filename);
  const strict = usesStrict(tree.body) || /\.mjs$/i.test(filename);
  const found = analyse(tree, strict);
  const edits = new Edits();

  keepResult(tree.body, code, found, edits);
  const { cells, direct } = bindReferences(found, isBound, edits);
  let prologue = publishDeclarations(tree, found, edits);
  const imports = takeModuleSyntax(tree, code, edits);
  if (imports.length > 0) prologue += `await ${prefix}.link(${JSON.stringify(imports)});`;
  for (const node of found.importUses) {
    if (node.type === 'MetaProperty') edits.replace(node.start, node.end, `${prefix}.import.meta`);
    else edits.replace(node.start, node.start, `${prefix}.`);
  }
  for (const { body, param } of found.catches) {
    edits.wrap({ start: body.start, end: body.start + 1 }, '', added(`${prefix}.tidy(${param.name});`));
  }
  for (const { body } of found.awaitingLoops) edits.wrap(body, added(`{${prefix}.checkRunning();`), added('}'));

  const given = [...fileNames].filter((name) => direct.includes(name));
  const parameters = [prefix, ...cells.map(cell), ...given];
  const head = `${found.awaits || imports.length > 0 ? 'async ' : ''}function(${parameters}){${strict ? '"use strict";' : ''}`;
  const script = `${head}let ${result};${prologue}${edits.applyTo(code)}\n;return ${result}}`;
  return {
    code: `${signature}(${found.dynamic ? `function(${prefix}){with(${prefix})return ${script}}` : script})`,
    plan: {
      dynamic: found.dynamic,
      cells,
      fileNames: given,
      direct,
      declared: [...found.declared],
      borrowed: borrowedNames(found),
    },
  };
};
