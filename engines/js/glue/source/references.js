'use strict';
// Finds the names in a script that belong to its workspace: those that no function or block of it declares.

const walk = require('acorn-walk');

/** @typedef {any} Node */
/** @typedef {'read' | 'call' | 'typeof' | 'delete' | 'write' | 'strictWrite' | 'initialise'} Use */
/** @typedef {'var' | 'let' | 'const' | 'import'} Declaration */
/** @typedef {{ names: Set<string>, outer: Block | null }} Block */
/** @typedef {{ node: Node, use: Use, block: Block }} Reference */

/**
 * @typedef {object} Place Where the walk is.
 * @property {Findings} found
 * @property {Block} block
 * @property {Block} body The block that `var` declares in.
 * @property {boolean} strict
 * @property {boolean} inWith
 * @property {Node | null} loop The innermost of this function.
 * @property {{ block: Block, kind: Declaration } | null} declaring Null in the pattern of an assignment.
 */

class Findings {
  /** @type {Block} */
  top = { names: new Set(), outer: null };
  /** @type {Map<string, Declaration>} */
  declared = new Map();
  /** @type {Reference[]} */
  references = [];
  /** @type {Node[]} The declarations of top-level names, other than imports. */
  declarations = [];
  /** @type {Map<Node, Node>} For a declaration in the head of a loop, that loop. */
  heads = new Map();
  /** @type {Set<number>} Where a name stands for both a key and its value. */
  shorthands = new Set();
  /** @type {Set<number>} Where a statement starts that a parenthesis would join to the one before. */
  statementStarts = new Set();
  /** @type {Map<Node, Node>} For a name that is assigned an anonymous function, that function. */
  christenings = new Map();
  /** @type {Node[]} `import()` and `import.meta`. */
  importUses = [];
  /** @type {Node[]} The `catch` clauses that name what they catch. */
  catches = [];
  /** @type {Set<Node>} */
  awaitingLoops = new Set();
  awaits = false;
  /** It has `with` or a direct `eval`, whose names are only known when it runs. */
  dynamic = false;
}

/** @type {(place: Place) => Place} */
const inBlock = (place) => ({ ...place, block: { names: new Set(), outer: place.block } });

/** @type {(place: Place) => Place} */
function inBody(place) {
  const block = { names: new Set(), outer: place.block };
  return { ...place, block, body: block, loop: null, declaring: null };
}

/** @type {(statements: Node[]) => boolean} */
const usesStrict = (statements) => statements.some((statement) => statement.directive === 'use strict');

/** @type {(place: Place, block: Block, name: string, kind: Declaration) => void} */
function declare({ found }, block, name, kind) {
  if (block === found.top) found.declared.set(name, kind);
  else block.names.add(name);
}

/** @type {(node: Node, place: Place, use: Use) => void} */
function refer(node, { found, block, inWith, strict }, use) {
  if (inWith && use !== 'initialise') return;
  found.references.push({ node, block, use: use === 'write' && strict ? 'strictWrite' : use });
}

/** @typedef {(node: Node, place: Place, as?: string) => void} Visit */

/** @type {(node: Node, place: Place, visit: Visit, use: Use) => void} */
function visitOperand(node, place, visit, use) {
  if (node.type === 'Identifier') refer(node, place, use);
  else visit(node, place, 'Expression');
}

/** @type {(statements: Node[], place: Place, visit: Visit) => void} */
function visitStatements(statements, place, visit) {
  for (const statement of statements) {
    if (statement.type === 'ExpressionStatement') place.found.statementStarts.add(statement.start);
    visit(statement, place, 'Statement');
  }
}

/** @type {(target: Node, value: Node, place: Place) => void} */
function noteChristening(target, value, { found }) {
  const anonymous = /^(Function|ArrowFunction|Class)Expression$/.test(value?.type) && !value.id;
  if (anonymous && target.type === 'Identifier') found.christenings.set(target, value);
}

/** @param {Place} place */
function noteAwait({ found, body, loop }) {
  if (body === found.top) found.awaits = true;
  if (loop) found.awaitingLoops.add(loop);
}

/** @type {Record<string, (node: Node, place: Place, visit: Visit) => void>} */
const base = /** @type {any} */ (walk.base);

/** @type {typeof base[string]} */
function visitLoop(node, outer, visit) {
  const place = { ...inBlock(outer), loop: node, declaring: null };
  if (node.await) noteAwait(place);
  const head = node.init ?? node.left;
  if (head?.type === 'VariableDeclaration') place.found.heads.set(head, node);
  if (!node.left) return base[node.type](node, place, visit);
  visit(head, place, head.type === 'VariableDeclaration' ? undefined : 'Pattern');
  visit(node.right, outer, 'Expression');
  visit(node.body, place, 'Statement');
}

/** @type {typeof base} */
const visitors = {
  Program: (node, place, visit) => visitStatements(node.body, place, visit),
  BlockStatement: (node, place, visit) => visitStatements(node.body, inBlock(place), visit),
  StaticBlock: (node, place, visit) => visitStatements(node.body, inBody(place), visit),
  SwitchStatement(node, outer, visit) {
    visit(node.discriminant, outer, 'Expression');
    const place = inBlock(outer);
    for (const { test, consequent } of node.cases) {
      if (test) visit(test, place, 'Expression');
      visitStatements(consequent, place, visit);
    }
  },
  CatchClause(node, outer, visit) {
    const place = inBlock(outer);
    if (node.param?.type === 'Identifier') place.found.catches.push(node);
    if (node.param) visit(node.param, { ...place, declaring: { block: place.block, kind: 'let' } }, 'Pattern');
    visit(node.body, place, 'Statement');
  },
  WithStatement(node, place, visit) {
    place.found.dynamic = true;
    visit(node.object, place, 'Expression');
    visit(node.body, { ...place, inWith: true }, 'Statement');
  },
  ForStatement: visitLoop,
  ForInStatement: visitLoop,
  ForOfStatement: visitLoop,
  WhileStatement: visitLoop,
  DoWhileStatement: visitLoop,

  VariableDeclaration(node, place, visit) {
    const { top, declarations } = place.found;
    // A resource ends with its script, so it is none of the workspace's names.
    const isResource = node.kind.endsWith('using');
    const block = node.kind === 'var' ? place.body : place.block;
    if (block === top && !isResource) declarations.push(node);
    for (const { id, init } of node.declarations) {
      if (isResource) block.names.add(id.name);
      else visit(id, { ...place, declaring: { block, kind: node.kind } }, 'Pattern');
      noteChristening(id, init, place);
      if (init) visit(init, place, 'Expression');
    }
  },
  FunctionDeclaration(node, place, visit) {
    if (node.id) {
      const leavesBlock = !place.strict && !node.async && !node.generator;
      declare(place, place.block, node.id.name, 'let');
      if (leavesBlock && place.block !== place.body) declare(place, place.body, node.id.name, 'var');
      if ((leavesBlock ? place.body : place.block) === place.found.top) place.found.declarations.push(node);
    }
    visit(node, place, 'Function');
  },
  Function(node, outer, visit) {
    const statements = node.expression ? [] : node.body.body;
    const place = inBody({ ...outer, strict: outer.strict || usesStrict(statements) });
    if (node.id && node.type === 'FunctionExpression') place.block.names.add(node.id.name);
    for (const parameter of node.params) {
      visit(parameter, { ...place, declaring: { block: place.block, kind: 'let' } }, 'Pattern');
    }
    if (node.expression) visit(node.body, place, 'Expression');
    else visitStatements(statements, inBody(place), visit);
  },
  Class(node, outer, visit) {
    if (node.id && node.type === 'ClassDeclaration') {
      declare(outer, outer.block, node.id.name, 'let');
      if (outer.block === outer.found.top) outer.found.declarations.push(node);
    }
    const place = { ...inBlock(outer), strict: true };
    if (node.id) place.block.names.add(node.id.name);
    if (node.superClass) visit(node.superClass, place, 'Expression');
    visit(node.body, place);
  },
  ImportDeclaration(node, place) {
    for (const { local } of node.specifiers) declare(place, place.block, local.name, 'import');
  },
  ExportAllDeclaration() {},
  ExportNamedDeclaration: (node, place, visit) => node.declaration && visit(node.declaration, place),

  Identifier: (node, place) => refer(node, place, 'read'),
  VariablePattern(node, place) {
    if (!place.declaring) return refer(node, place, 'write');
    declare(place, place.declaring.block, node.name, place.declaring.kind);
    if (place.declaring.block === place.found.top) refer(node, place, 'initialise');
  },
  ObjectPattern(node, place, visit) {
    for (const property of node.properties) if (property.shorthand) place.found.shorthands.add(property.start);
    base.ObjectPattern(node, place, visit);
  },
  Property(node, place, visit) {
    if (node.shorthand) place.found.shorthands.add(node.start);
    base.Property(node, place, visit);
  },
  AssignmentPattern(node, place, visit) {
    noteChristening(node.left, node.right, place);
    base.AssignmentPattern(node, place, visit);
  },
  AssignmentExpression(node, place, visit) {
    noteChristening(node.left, node.right, place);
    base.AssignmentExpression(node, place.declaring ? { ...place, declaring: null } : place, visit);
  },
  UpdateExpression: (node, place, visit) => visitOperand(node.argument, place, visit, 'write'),
  UnaryExpression({ argument, operator }, place, visit) {
    visitOperand(argument, place, visit, operator === 'typeof' || operator === 'delete' ? operator : 'read');
  },
  CallExpression(node, place, visit) {
    if (node.callee.name === 'eval') place.found.dynamic = true;
    visitOperand(node.callee, place, visit, 'call');
    for (const argument of node.arguments) visit(argument, place, 'Expression');
  },
  TaggedTemplateExpression(node, place, visit) {
    visitOperand(node.tag, place, visit, 'call');
    visit(node.quasi, place, 'Expression');
  },
  AwaitExpression(node, place, visit) {
    noteAwait(place);
    visit(node.argument, place, 'Expression');
  },
  ImportExpression(node, place, visit) {
    place.found.importUses.push(node);
    base.ImportExpression(node, place, visit);
  },
  MetaProperty: (node, place) => node.meta.name === 'import' && place.found.importUses.push(node),
};

const walker = walk.make(/** @type {any} */ (visitors));

/** @param {Reference} reference */
function isFree({ node, block }) {
  for (let around = /** @type {Block | null} */ (block); around; around = around.outer) {
    if (around.names.has(node.name)) return false;
  }
  return node.name !== 'arguments' && node.name !== 'eval';
}

/** @type {(tree: Node, strict: boolean) => Findings} */
function analyse(tree, strict) {
  const found = new Findings();
  const place = { found, block: found.top, body: found.top, strict, inWith: false, loop: null, declaring: null };
  walk.recursive(tree, place, /** @type {any} */ (undefined), walker);
  found.references = found.references.filter(isFree);
  found.awaits ||= tree.body.some((/** @type {Node} */ { kind }) => kind === 'await using');
  return found;
}

module.exports = { analyse, Findings, usesStrict };
