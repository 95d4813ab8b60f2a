'use strict';
// Compiled scripts. They hold nothing of any workspace, so all workspaces share them.

const native = require('../native');
const { rewrite } = require('./rewrite');

/** @typedef {{ plan: import('./rewrite').Plan, filename: string, runFor(names: Names): Function }} Program */
/** @typedef {{ isBound(name: string): boolean }} Names */

/** In characters of source, with an allowance for each program's fixed cost. */
const generationSize = 4 << 20;
const programSize = 4096;

/** @type {Map<string, Program>} */
let recent = new Map();
/** @type {Map<string, Program>} What is not used again before `recent` fills up is dropped. */
let older = new Map();
let recentSize = 0;

/** @type {(code: string, program: Program) => void} */
function remember(code, program) {
  recentSize += code.length + programSize;
  if (recentSize > generationSize) [older, recent, recentSize] = [recent, new Map(), 0];
  if (code.length < generationSize) recent.set(code, program);
}

/**
 * V8 compiles a function's cells in as constants only while it has one closure, so each workspace gets its own
 * instance of a script that defines functions. The instances share their bytecode.
 * @type {(rewritten: string, filename: string, instances: WeakMap<Names, Function>) => Program['runFor']}
 */
const instancesOf = (rewritten, filename, instances) => (names) => {
  let run = instances.get(names);
  if (!run) instances.set(names, (run = /** @type {Function} */ (native.compile(rewritten, filename))));
  return run;
};

/** @type {(code: string, filename: string, names: Names) => Program} */
function compile(code, filename, names) {
  const { code: rewritten, plan } = rewrite(code, filename, (name) => names.isBound(name));
  const run = native.compile(rewritten, filename);
  if (plan.declared.length === 0 || !/\bfunction\b|\bclass\b|=>/.test(code)) return { plan, filename, runFor: () => run };
  return { plan, filename, runFor: instancesOf(rewritten, filename, new WeakMap([[names, run]])) };
}

/** @type {(code: string, filename: string, names: Names) => Program} */
exports.programFor = (code, filename, names) => {
  const cached = recent.get(code);
  let program = cached ?? older.get(code);
  if (program?.filename !== filename || program.plan.direct.some(names.isBound, names)) {
    program = compile(code, filename, names);
  }
  if (program !== cached) remember(code, program);
  return program;
};
