'use strict';
// V8's `using` neither enters a resource nor tells it of an error. So its block becomes a `try`, around a `const`.

const { added, prefix, removed } = require('../base/spelling');

/** @typedef {import('./references').Node} Node */
/** @typedef {import('./rewrite').Changes} Changes */

const resources = `${prefix}Resources`;
const item = `${prefix}Item`;

/** @type {(declaration: Node) => boolean} */
const awaits = ({ kind }) => kind === 'await using';

/** @type {(declarations: Node[]) => [before: string, after: string]} What goes around the code that they last for. */
function guardOf(declarations) {
  const wait = declarations.some(awaits) ? `if(${resources}.awaits)await ${resources}.closeAsync();else ` : '';
  return [
    `const ${resources}=${prefix}.resources();try{`,
    `}catch(${prefix}Error){${resources}.fail(${prefix}Error)}finally{${wait}${resources}.close()}`,
  ];
}

/** @type {(declaration: Node) => [before: string, after: string]} What goes around a resource's expression. */
const takingOf = (declaration) =>
  awaits(declaration)
    ? [`(${resources}.useAsync((`, `))&&await ${resources}.enterAsync(),${resources}.latest)`]
    : [`${resources}.use((`, '))'];

/** @type {(declaration: Node, code: string, edits: Changes) => void} */
function rewriteDeclaration(declaration, code, edits) {
  const { start, declarations } = declaration;
  edits.replace(start, declarations[0].start, removed(code.slice(start, declarations[0].start)) + added('const '));
  const [before, after] = takingOf(declaration);
  for (const { init } of declarations) edits.wrap(init, added(before), added(after));
}

/** @type {(loop: Node, code: string, edits: Changes) => void} Each turn of a `for…of` has a resource of its own. */
function rewriteLoopHead({ left, body }, code, edits) {
  const [before, after] = guardOf([left]);
  const taken = `const ${left.declarations[0].id.name}=${takingOf(left).join(item)};`;
  edits.replace(left.start, left.end, removed(code.slice(left.start, left.end)) + added(`const ${item} `));
  edits.wrap(body, added(`{${before}${taken}`), added(`${after}}`));
}

/**
 * @type {(found: import('./rewrite').Findings, code: string, edits: Changes) => [before: string, after: string]}
 * Gives what goes around the whole script.
 */
exports.rewriteUsing = (found, code, edits) => {
  /** @type {[string, string]} */
  let aroundScript = ['', ''];
  for (const [holder, declarations] of found.resources) {
    if (holder.type === 'ForOfStatement') {
      rewriteLoopHead(holder, code, edits);
      continue;
    }
    for (const declaration of declarations) rewriteDeclaration(declaration, code, edits);
    const [before, after] = guardOf(declarations);
    if (holder.type === 'Program') {
      aroundScript = [before, after];
    } else if (holder.type === 'ForStatement') {
      const { start, labelStart = start, end } = holder;
      edits.wrap({ start: labelStart, end }, added(`{${before}`), added(`${after}}`));
    } else {
      const { start } = holder.body.find((/** @type {Node} */ { directive }) => directive === undefined);
      edits.wrap({ start, end: holder.end - 1 }, added(before), added(after));
    }
  }
  return aroundScript;
};
