'use strict';
// Finds the names in a script that belong to its workspace: those that no function or block of it declares.

const walk = require('acorn-walk');

/** @typedef {any} Node */
/** @typedef {import('../base/spelling').Use} Use */
/** @typedef {'var' | 'let' | 'const' | 'import'} Declaration */
/** @typedef {{ names: Set<string>, outer: Block | null, allowsVar?: boolean, variables?: Set<string> }} Block */
/** @typedef {{ node: Node, use: Use, place: Place }} Reference */

/**
 * @typedef {object} Site Where a direct `eval` stands.
 * @property {string[]} locals The names that the functions and blocks around it declare.
 * @property {string[]} lexical The top-level names that its `var` may not take.
 * @property {boolean} strict
 * @property {boolean} inWith
 * @property {boolean} inFunction
 */

/**
 * @typedef {object} Place Where the walk is.
 * @property {Findings} found
 * @property {Block} block
 * @property {Block} body The block that `var` declares in.
 * @property {boolean} strict
 * @property {boolean} inWith
 * @property {Node | null} loop The innermost of this function.
 * @property {{ block: Block, kind: Declaration, declarator?: Node } | null} declaring Null in an assignment's pattern.
 */

class Findings {
  /** @type {Block} */
  top = { names: new Set(), outer: null };
  /** Where the code's outermost `let` declares, which in an `eval` is not the top. */
  outermost = this.top;
  /** @type {Set<string>} The variables that an `eval` adds to the function around it. */
  addedLocals = new Set();
  /** @type {Map<string, Declaration>} */
  declared = new Map();
  /** @type {Map<string, Node>} For each top-level name with a dead zone, its declarator or class. */
  lexical = new Map();
  /** @type {Reference[]} */
  references = [];
  /** @type {Node[]} The declarations of top-level variables and classes. */
  declarations = [];
  /** @type {Node[]} Those of the functions that are hoisted to the top. */
  functions = [];
  /** @type {Map<Node, Place>} Those of sloppy functions in blocks, which may also declare a `var`. */
  blockFunctions = new Map();
  /** @type {Map<Node, Node>} For a declaration in the head of a loop, that loop. */
  heads = new Map();
  /** @type {Set<number>} Where a name stands for both a key and its value. */
  shorthands = new Set();
  /** @type {Node[]} The statements that follow another, to which the rewrite might join them. */
  followers = [];
  /** @type {Map<Node, Node>} For a name that is assigned an anonymous function, that function. */
  christenings = new Map();
  /** @type {Node[]} `import.meta`. */
  metas = [];
  /** @type {Node[]} The `catch` clauses that name what they catch. */
  catches = [];
  /** @type {Set<Node>} */
  awaitingLoops = new Set();
  /** @type {Map<Node, Place>} The calls of a direct `eval`. */
  evals = new Map();
  /** @type {Map<Node, Place>} The outermost `with` statements. */
  withs = new Map();
  /** @type {Map<Node, Node[]>} The `using` declarations of each block or loop that has some. */
  resources = new Map();
  /** @type {Node[]} All functions and classes. */
  definitions = [];
  awaits = false;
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
function refer(node, place, use) {
  if (place.inWith) return;
  place.found.references.push({ node, place, use: use === 'write' && place.strict ? 'strictWrite' : use });
}

/** @typedef {(node: Node, place: Place, as?: string) => void} Visitor */

/** @type {(node: Node, place: Place, visit: Visitor, use: Use) => void} */
function visitOperand(node, place, visit, use) {
  if (node.type === 'Identifier') refer(node, place, use);
  else visit(node, place, 'Expression');
}

/** @type {(holder: Node, statements: Node[], place: Place) => void} */
function noteResources(holder, statements, { found }) {
  const declarations = statements.filter((node) => node.type === 'VariableDeclaration' && node.kind.endsWith('using'));
  if (declarations.length > 0) found.resources.set(holder, declarations);
}

/** @type {(block: Node, place: Place) => boolean} A function's body may do that, and the block of a `try` may not. */
function redeclaresFunction({ body }, { block }) {
  const functions = body.filter((/** @type {Node} */ { type }) => type === 'FunctionDeclaration');
  const names = new Set(functions.map((/** @type {Node} */ { id }) => id.name));
  return names.size < functions.length || !names.isDisjointFrom(block.variables ?? new Set());
}

/** @type {(block: Node, place: Place, visit: Visitor) => void} */
function visitBlock(block, place, visit) {
  visitStatements(block.body, place, visit);
  // At the top of an `eval`, V8 refuses them.
  if (block.type !== 'Program' || place.block === place.found.top) noteResources(block, block.body, place);
  if (place.found.resources.has(block) && redeclaresFunction(block, place)) place.found.resources.delete(block);
}

/** @type {(statements: Node[], place: Place, visit: Visitor) => void} */
function visitStatements(statements, place, visit) {
  for (const statement of statements) {
    if (statement.type === 'ExpressionStatement' && statement !== statements[0]) place.found.followers.push(statement);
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

/** @type {Record<string, (node: Node, place: Place, visit: Visitor) => void>} */
const base = /** @type {any} */ (walk.base);

/** @type {typeof base[string]} */
function visitLoop(node, outer, visit) {
  const place = { ...inBlock(outer), loop: node, declaring: null };
  if (node.await) noteAwait(place);
  const head = node.init ?? node.left;
  if (head?.type === 'VariableDeclaration') place.found.heads.set(head, node);
  if (head) noteResources(node, [head], place);
  if (!node.left) return base[node.type](node, place, visit);
  visit(head, place, head.type === 'VariableDeclaration' ? undefined : 'Pattern');
  visit(node.right, { ...place, loop: outer.loop }, 'Expression');
  visit(node.body, place, 'Statement');
}

/** @type {typeof base} */
const visitors = {
  Program: visitBlock,
  BlockStatement: (node, place, visit) => visitBlock(node, inBlock(place), visit),
  StaticBlock: (node, place, visit) => visitBlock(node, inBody(place), visit),
  LabeledStatement(node, place, visit) {
    node.body.labelStart = node.labelStart ?? node.start;
    visit(node.body, place, 'Statement');
  },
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
    place.block.allowsVar = node.param?.type === 'Identifier';
    if (place.block.allowsVar && !place.inWith) place.found.catches.push(node);
    if (node.param) visit(node.param, { ...place, declaring: { block: place.block, kind: 'let' } }, 'Pattern');
    visit(node.body, place, 'Statement');
  },
  WithStatement(node, place, visit) {
    if (!place.inWith) place.found.withs.set(node, place);
    visit(node.object, place, 'Expression');
    visit(node.body, { ...place, inWith: true }, 'Statement');
  },
  IfStatement(node, place, visit) {
    visit(node.test, place, 'Expression');
    for (const branch of [node.consequent, node.alternate]) {
      if (branch?.type === 'FunctionDeclaration') visit(Object.assign(branch, { isBranch: true }), inBlock(place));
      else if (branch) visit(branch, place, 'Statement');
    }
  },
  ForStatement: visitLoop,
  ForInStatement: visitLoop,
  ForOfStatement: visitLoop,
  WhileStatement: visitLoop,
  DoWhileStatement: visitLoop,

  VariableDeclaration(node, place, visit) {
    const { top, declarations, lexical } = place.found;
    // A resource ends with its script, so it is none of the workspace's names.
    const isResource = node.kind.endsWith('using');
    if (node.kind === 'await using') noteAwait(place);
    const block = node.kind === 'var' ? place.body : place.block;
    if (block === top && !isResource) declarations.push(node);
    for (const declarator of node.declarations) {
      const { id, init } = declarator;
      declarator.names = [];
      if (isResource) block.names.add(id.name);
      else visit(id, { ...place, declaring: { block, kind: node.kind, declarator } }, 'Pattern');
      if (block === top && node.kind !== 'var') for (const name of declarator.names) lexical.set(name, declarator);
      noteChristening(id, init, place);
      if (init) visit(init, place, 'Expression');
    }
  },
  FunctionDeclaration(node, place, visit) {
    if (node.id) {
      const { found, block, body } = place;
      const home = block === found.outermost ? body : block;
      declare(place, home, node.id.name, 'var');
      if (home === found.top) found.functions.push(node);
      if (home !== body && !place.strict && !node.async && !node.generator) found.blockFunctions.set(node, place);
    }
    visit(node, place, 'Function');
  },
  Function(node, outer, visit) {
    outer.found.definitions.push(node);
    const statements = node.expression ? [] : node.body.body;
    const place = inBody({ ...outer, strict: outer.strict || usesStrict(statements) });
    if (node.id && node.type === 'FunctionExpression') place.block.names.add(node.id.name);
    for (const parameter of node.params) {
      visit(parameter, { ...place, declaring: { block: place.block, kind: 'let' } }, 'Pattern');
    }
    if (node.expression) visit(node.body, place, 'Expression');
    else visitBlock(node.body, inBody(place), visit);
  },
  Class(node, outer, visit) {
    outer.found.definitions.push(node);
    if (node.id && node.type === 'ClassDeclaration') {
      declare(outer, outer.block, node.id.name, 'let');
      if (outer.block === outer.found.top) {
        outer.found.declarations.push(node);
        outer.found.lexical.set(node.id.name, node);
      }
    }
    const place = { ...inBlock(outer), strict: true };
    if (node.id) place.block.names.add(node.id.name);
    if (node.superClass) visit(node.superClass, place, 'Expression');
    visit(node.body, place);
  },
  MethodDefinition(node, place, visit) {
    node.value.methodStart = node.start;
    base.MethodDefinition(node, place, visit);
  },
  PropertyDefinition(node, place, visit) {
    if (node.computed) visit(node.key, place, 'Expression');
    if (node.value) visit(node.value, inBody(place), 'Expression');
  },
  ImportDeclaration(node, place) {
    for (const { local } of node.specifiers) declare(place, place.block, local.name, 'import');
  },
  ExportAllDeclaration() {},
  ExportNamedDeclaration: (node, place, visit) => node.declaration && visit(node.declaration, place),

  Identifier: (node, place) => refer(node, place, 'read'),
  VariablePattern(node, place) {
    if (!place.declaring) return refer(node, place, 'write');
    const { block, kind, declarator } = place.declaring;
    declare(place, block, node.name, kind);
    declarator?.names.push(node.name);
    if (kind === 'var' && block !== place.found.top) (block.variables ??= new Set()).add(node.name);
    if (block === place.found.top && kind === 'var') refer(node, place, 'initialise');
  },
  ObjectPattern(node, place, visit) {
    for (const property of node.properties) if (property.shorthand) place.found.shorthands.add(property.start);
    base.ObjectPattern(node, place, visit);
  },
  Property(node, place, visit) {
    if (node.shorthand) place.found.shorthands.add(node.start);
    if (node.method) node.value.methodStart = node.start;
    base.Property(node, place, visit);
  },
  AssignmentPattern(node, place, visit) {
    if (place.declaring?.declarator) place.declaring.declarator.hasDefaults = true;
    noteChristening(node.left, node.right, place);
    base.AssignmentPattern(node, place, visit);
  },
  AssignmentExpression(node, place, visit) {
    const isNaming = node.left.start === node.start && ['=', '&&=', '||=', '??='].includes(node.operator);
    if (isNaming) noteChristening(node.left, node.right, place);
    base.AssignmentExpression(node, place.declaring ? { ...place, declaring: null } : place, visit);
  },
  UpdateExpression: (node, place, visit) => visitOperand(node.argument, place, visit, 'write'),
  UnaryExpression({ argument, operator }, place, visit) {
    visitOperand(argument, place, visit, operator === 'typeof' || operator === 'delete' ? operator : 'read');
  },
  CallExpression(node, place, visit) {
    if (node.callee.name === 'eval' && !node.optional && node.arguments.length > 0) place.found.evals.set(node, place);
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
  MetaProperty: (node, place) => node.meta.name === 'import' && place.found.metas.push(node),
};

const walker = walk.make(/** @type {any} */ (visitors));

/** @param {Reference} reference */
function isFree({ node, place }) {
  for (let around = /** @type {Block | null} */ (place.block); around; around = around.outer) {
    if (around.names.has(node.name)) return false;
  }
  return node.name !== 'arguments' && node.name !== 'eval';
}

/** @type {(block: Block | null) => string[]} */
const localsOf = (block) => (block ? [...block.names, ...localsOf(block.outer)] : []);

/** @type {(place: Place) => Site} */
const siteOf = ({ found, block, body, strict, inWith }) => ({
  locals: localsOf(block),
  lexical: body === found.top ? [...found.lexical.keys()] : [],
  strict,
  inWith,
  inFunction: body !== found.top,
});

/**
 * A sloppy function in a block also declares a `var`, unless that would clash with a name on its way out.
 * @type {(found: Findings, lexical: string[]) => void}
 */
function hoistBlockFunctions(found, lexical) {
  for (const [node, place] of found.blockFunctions) {
    const { name } = node.id;
    const isTop = place.body === found.top;
    let clashes = isTop && (lexical.includes(name) || (found.declared.get(name) ?? 'var') !== 'var');
    for (let around = place.block.outer; around && around !== place.body; around = around.outer) {
      clashes ||= around.names.has(name) && !around.allowsVar;
    }
    if (!clashes) declare(place, place.body, name, 'var');
    if (clashes || !isTop) found.blockFunctions.delete(node);
  }
}

/** @type {(place: Place, site: Site) => Place} An `eval` keeps its `let`, and if it is strict its `var` too. */
function inEval(place, { locals, inWith, inFunction }) {
  const { found, strict } = place;
  const around = { names: new Set(locals), outer: found.top };
  const variables = { names: strict ? new Set() : found.addedLocals, outer: around };
  found.outermost = { names: new Set(), outer: variables };
  return { ...place, block: found.outermost, body: strict || inFunction ? variables : found.top, inWith };
}

/** @type {(tree: Node, strict: boolean, site?: Site) => Findings} The site is that of the `eval` that runs the code. */
function analyse(tree, strict, site) {
  const found = new Findings();
  const place = { found, block: found.top, body: found.top, strict, inWith: false, loop: null, declaring: null };
  walk.recursive(tree, site ? inEval(place, site) : place, /** @type {any} */ (undefined), walker);
  hoistBlockFunctions(found, site?.lexical ?? []);
  found.references = found.references.filter(isFree);
  return found;
}

module.exports = { analyse, Findings, siteOf, usesStrict };
