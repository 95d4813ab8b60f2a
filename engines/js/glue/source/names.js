'use strict';
// The edits that send code's top-level names to the cells that hold them.

const { siteOf } = require('./references');
const { added, cell, prefix, spell } = require('../base/spelling');

/** @typedef {import('./references').Node} Node */
/** @typedef {import('./references').Reference} Reference */
/** @typedef {InstanceType<typeof import('./references').Findings>} Findings */
/** @typedef {InstanceType<typeof import('./edits').Edits>} Edits */

/** Around an expression, these make a declaration of no names. Unlike a statement, it leaves an `eval`'s result alone. */
const [effectStart, effectEnd] = ['var{}=(0,', ',0)'];

/** @param {string} expression */
const effect = (expression) => `${effectStart}${expression}${effectEnd};`;

/** @param {string} name */
const keyFor = (name) => (name === '__proto__' ? '["__proto__"]' : name);

/** Nothing can assign these. */
const constants = new Set(['undefined', 'NaN', 'Infinity']);

/**
 * A top-level `let`, `const` or class stays a variable of its script, and its cell is declared just after it. So V8
 * gives both their dead zone. What is certain to run before that point keeps to the variable.
 * @type {(reference: Reference) => boolean}
 */
function precedesCell({ node, use, place: { found, body } }) {
  const declarator = found.lexical.get(node.name);
  return declarator !== undefined && node.start < declarator.end && (body === found.top || use === 'delete');
}

/**
 * @param {Findings} found
 * @param {(reference: Reference) => boolean} needsCell If one reference to a name does, all get it.
 * @param {Edits} edits
 * @returns {Record<'cells' | 'direct', string[]>} the names that have cells, and those that stay as written.
 */
function bindReferences(found, needsCell, edits) {
  const cells = new Set(found.declared.keys());
  const direct = new Set();
  for (const reference of found.references) if (needsCell(reference)) cells.add(reference.node.name);
  for (const reference of found.references) {
    const { name, start, end } = reference.node;
    if (!cells.has(name)) direct.add(name);
    if (!cells.has(name) || precedesCell(reference)) continue;
    const key = found.shorthands.has(start) ? added(`${keyFor(name)}:`) : '';
    edits.replace(start, end, key + spell[reference.use](name));
    const christened = found.christenings.get(reference.node);
    if (christened) edits.wrap(christened, added(`{${keyFor(name)}:`), added(`}.${name}`));
  }
  return { cells: [...cells], direct: [...direct] };
}

/** @type {(found: Findings, code: string, edits: Edits) => void} Adds the semicolons that the rewrite calls for. */
function separateStatements(found, code, edits) {
  const calls = new Set(found.references.filter(({ use }) => use === 'call').map(({ node }) => node.start));
  for (const statement of found.followers) {
    if (calls.has(statement.start) || '([`+-/'.includes(code[statement.start])) edits.wrap(statement, added(';'), '');
  }
}

/** @type {(node: Node) => boolean} */
function isLibrary(node) {
  if (node?.type === 'MemberExpression') return isLibrary(node.object);
  if (node?.type === 'AwaitExpression') return node.argument.type === 'ImportExpression';
  return node?.type === 'CallExpression' && node.callee.name === 'require';
}

/** @type {(found: Findings) => string[]} The variables that come straight from a library. */
const borrowedNames = ({ declarations }) =>
  declarations.flatMap((node) => node.declarations ?? []).flatMap(({ init, names }) => (isLibrary(init) ? names : []));

/** @type {(name: string, remove: string) => string} Declares a cell that stands for a variable of the code's own. */
const localCell = (name, remove) =>
  `${cell(name)}=${prefix}.local("${name}",()=>${name},${prefix}Value=>${name}=${prefix}Value,()=>${remove})`;

/** @type {(name: string, kind: string, declarator: Node) => string} */
const cellDeclarator = (name, kind, { init, hasDefaults }) =>
  `${hasDefaults ? '{}=' : ''}${cell(name)}=${prefix}.define("${name}","${kind}",${name},${isLibrary(init)})`;

/** @type {(found: Findings) => string[]} A pattern's defaults may use its names, before those have their real cells. */
const interimCells = ({ lexical }) =>
  [...lexical].filter(([, { hasDefaults }]) => hasDefaults).map(([name]) => `var ${localCell(name, 'false')};`);

/** @param {string} name That of a variable whose value goes to its cell. */
const publish = (name) => effect(`${spell.initialise(name)}=${name}`);

/** @type {(node: Node, found: Findings, edits: Edits) => void} */
function publishVariables(node, found, edits) {
  const { declarations, kind, start } = node;
  const loop = found.heads.get(node);
  if (loop?.left && declarations[0].init) {
    // Only a declaration may be initialised here, so the script's own variable takes each key first.
    const { name } = declarations[0].id;
    edits.replace(start, declarations[0].start, `var ${name}=`);
    return edits.wrap(loop.body, `{${publish(name)}`, '}');
  }
  // `async of` would start an arrow function.
  if (loop?.left && declarations[0].id.name === 'async') edits.wrap(declarations[0], '(', ')');
  if (loop?.left) return edits.replace(start, declarations[0].start, ' ');
  const { end } = declarations.at(-1);
  if (kind === 'var') {
    edits.replace(start, start + kind.length, effectStart);
  } else {
    for (const declarator of declarations) {
      for (const name of declarator.names) edits.wrap(declarator, '', `,${cellDeclarator(name, kind, declarator)}`);
    }
  }
  edits.wrap({ start, end }, '', (kind === 'var' ? effectEnd : '') + (loop || end !== node.end ? '' : ';'));
}

/** @type {(found: Findings, edits: Edits) => string} Gives what must run first. */
function publishDeclarations(found, edits) {
  for (const node of found.declarations) {
    if (node.type === 'VariableDeclaration') publishVariables(node, found, edits);
    else edits.wrap(node, '', `const ${cellDeclarator(node.id.name, 'let', node)};`);
  }
  for (const node of found.blockFunctions.keys()) {
    edits.wrap(node, node.isBranch ? '{' : '', publish(node.id.name) + (node.isBranch ? '}' : ''));
  }
  return [...interimCells(found), ...found.functions.map(({ id }) => publish(id.name))].join('');
}

/** @type {(found: Findings, edits: Edits) => void} Serves the names that are only known when the code runs. */
function bindDynamicNames(found, edits) {
  for (const [call, place] of found.evals) {
    const [code] = call.arguments;
    // The range of an argument leaves out the parentheses around it.
    const [open, close] = code.type === 'SequenceExpression' ? ['(', '))'] : ['', ')'];
    edits.wrap(code, added(`${prefix}.rewrite(eval,${JSON.stringify(siteOf(place))},${open}`), added(close));
  }
  for (const [statement, place] of found.withs) {
    edits.wrap(statement, added(`with(${prefix}.surround(${JSON.stringify(siteOf(place).locals)}))`), '');
  }
}

module.exports = {
  bindDynamicNames,
  bindReferences,
  borrowedNames,
  constants,
  effect,
  localCell,
  publishDeclarations,
  separateStatements,
};
