'use strict';
// Turns a script into a function of the cells that hold its workspace's names, with every line kept in place.

const { noteDocs } = require('./doc_comments');
const { Edits } = require('./edits');
const { isModuleSyntax, takeModuleSyntax } = require('./modules');
const names = require('./names');
const { parse, parseEvaluated } = require('./parse');
const { analyse, usesStrict } = require('./references');
const { rewriteUsing } = require('./using');
const { added, cell, prefix } = require('../base/spelling');

/** @typedef {import('./references').Node} Node */
/** @typedef {import('./references').Reference} Reference */
/** @typedef {InstanceType<typeof import('./references').Findings>} Findings */
/** @typedef {InstanceType<typeof Edits>} Changes */
/** @typedef {'module' | 'commonjs' | 'either' | undefined} Format How Node would read the file, if it is JavaScript's. */

/**
 * @typedef {object} Plan How to call a rewritten script, which is a function of the Support, the `cells`, the
 *   `literals` and the `fileNames`. If it `evaluates`, it first takes an object with the cells of a direct `eval`, and
 *   gives that function.
 * @property {boolean} evaluates
 * @property {boolean} isModule Node would run it as an ES module.
 * @property {string[]} cells
 * @property {(string | number)[]} literals
 * @property {string[]} fileNames
 * @property {string[]} direct The names that it does not look for in the workspace.
 * @property {string[]} declared
 * @property {string[]} hoisted Its functions and `var`s.
 * @property {string[]} borrowed The declared names that come straight from a library.
 * @property {import('./modules').Linkage} linkage
 */

/** @typedef {{ code: string, plan: Plan }} Rewritten */

/** stack.cpp knows a script's frames by this. */
const signature = '/*koine*/';
exports.signature = signature;
const result = `${prefix}Result`;

const fileNames = new Set(['require', 'module', 'exports', '__filename', '__dirname']);
exports.fileNames = fileNames;

/** V8 compiles these into hot loops only while they stay global. */
const intrinsics = new Set(
  `globalThis isFinite isNaN parseFloat parseInt Array ArrayBuffer Atomics BigInt BigInt64Array BigUint64Array Boolean
  Buffer DataView Date Error Float32Array Float64Array Int8Array Int16Array Int32Array JSON Map Math Number Object
  Promise Reflect RegExp Set String Symbol Uint8Array Uint8ClampedArray Uint16Array Uint32Array WeakMap
  WeakSet`.split(/\s+/),
);
exports.intrinsics = intrinsics;

/** @type {(statements: Node[], code: string, edits: Changes) => void} */
function keepResult(statements, code, edits) {
  const last = statements.findLast((node) => node && !/^(Empty|Break)Statement|FunctionDeclaration/.test(node.type));
  /** @type {Node[][]} */
  let branches = [];
  switch (last?.type) {
    case 'ExpressionStatement': {
      const end = code[last.end - 1] === ';' ? last.end - 1 : last.end;
      // After the comma, a function gets no name from the assignment.
      return edits.wrap({ start: last.start, end }, `${result}=(0,`, ')');
    }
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
  for (const branch of branches) keepResult(branch, code, edits);
}

/**
 * The edits that a script and the code of an `eval` both get, once their references are bound.
 * @type {(found: Findings, code: string, edits: Changes) => { prologue: string, epilogue: string }}
 */
function adapt(found, code, edits) {
  names.bindDynamicNames(found, edits);
  names.separateStatements(found, code, edits);
  for (const { body, param } of found.catches) {
    edits.wrap({ start: body.start, end: body.start + 1 }, '', added(`${prefix}.tidy(${param.name});`));
  }
  for (const { body } of found.awaitingLoops) edits.wrap(body, added(`{${prefix}.checkRunning();`), added('}'));
  const publishing = names.publishDeclarations(found, edits);
  const [opening, epilogue] = rewriteUsing(found, code, edits);
  noteDocs(found, code, edits);
  return { prologue: opening + publishing, epilogue };
}

/** @type {(found: Findings, kind: string) => string[]} */
const declaredAs = ({ declared }, kind) => [...declared.keys()].filter((name) => declared.get(name) === kind);

/**
 * @param {string} text
 * @param {{ name: string, format: Format }} file
 * @param {(name: string) => boolean} isBound
 * @returns {Rewritten}
 */
exports.rewrite = (text, { name: filename, format }, isBound) => {
  const { code, tree } = parse(text, filename, format === 'module');
  const isModule = format === 'module' || (format === 'either' && tree.body.some(isModuleSyntax));
  const strict = isModule || usesStrict(tree.body);
  const found = analyse(tree, strict);
  const evaluates = found.evals.size > 0;
  const edits = new Edits();

  /** @param {Reference} reference */
  function needsCell({ node: { name }, use }) {
    if (isBound(name)) return true;
    if (names.constants.has(name)) return false;
    if (evaluates) return true;
    return !fileNames.has(name) && !(intrinsics.has(name) && ['read', 'call', 'typeof'].includes(use));
  }
  keepResult(tree.body, code, edits);
  const { cells: used, direct } = names.bindReferences(found, needsCell, edits);
  const adapted = adapt(found, code, edits);
  const { prologue: exporting, ...linkage } = takeModuleSyntax(tree, code, edits);
  const links = linkage.imports.length > 0;
  const linking = links ? `await ${prefix}.file.link(${JSON.stringify(linkage.imports)});` : '';
  const prologue = adapted.prologue + exporting + linking;
  for (const node of found.metas) edits.replace(node.start, node.start, `${prefix}.`);

  const cells = used.filter((name) => !found.lexical.has(name));
  const given = [...fileNames].filter((name) => direct.includes(name));
  const hoisted = declaredAs(found, 'var');
  const head = `${found.awaits || links ? 'async ' : ''}function(${[prefix, ...cells.map(cell), ...given]})`;
  const start = `${strict ? '"use strict";' : ''}var ${[result, ...hoisted]};${prologue}`;
  const script = `${head}{${start}${edits.applyTo(code)}\n${adapted.epilogue};return ${result}}`;
  return {
    code: `${signature}(${evaluates ? `function(${prefix}){with(${prefix})return ${script}}` : script})`,
    plan: {
      evaluates,
      isModule,
      cells,
      literals: [],
      fileNames: given,
      direct,
      declared: [...found.declared.keys()],
      hoisted,
      borrowed: names.borrowedNames(found),
      linkage,
    },
  };
};

/**
 * The same for the code of a direct `eval`. A `var` that it adds to a function gets a cell there, which hides the
 * workspace's from the rest of that function.
 * @type {(text: string, site: import('./references').Site) => { code: string, cells: string[] }}
 */
exports.rewriteEvaluated = (text, site) => {
  const parsed = parseEvaluated(text, site.strict);
  // V8 reports the error.
  if (!parsed) return { code: text, cells: [] };
  const { code, tree } = parsed;
  const found = analyse(tree, site.strict || usesStrict(tree.body), site);
  const edits = new Edits();
  const { cells } = names.bindReferences(found, ({ node }) => !names.constants.has(node.name), edits);
  const publishing = adapt(found, code, edits).prologue;

  const hoisted = declaredAs(found, 'var');
  const locals = [...found.addedLocals].map((name) => names.localCell(name, `delete ${name}&&delete ${cell(name)}`));
  let prologue = [...locals, ...hoisted].map((declarator) => `var ${declarator};`).join('');
  if (hoisted.length > 0) prologue += names.effect(`${prefix}.hoist(${JSON.stringify(hoisted)})`);
  return { code: prologue + publishing + edits.applyTo(code), cells };
};
