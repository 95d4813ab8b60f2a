'use strict';
// Compiled scripts. They hold nothing of any workspace, so all workspaces share them.

const native = require('../base/native');
const { rewrite } = require('../source/rewrite');
const { rewriteSimple } = require('../source/simple');

/** @typedef {InstanceType<typeof import('./origin').Origin>} Origin */
/** @typedef {{ plan: import('../source/rewrite').Plan, origin: Origin, runFor(names: Names): Function }} Program */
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
 * @type {(instantiate: () => Function, instances: WeakMap<Names, Function>) => Program['runFor']}
 */
const instancesOf = (instantiate, instances) => (names) => {
  let run = instances.get(names);
  if (!run) instances.set(names, (run = instantiate()));
  return run;
};

/** @type {(code: string, origin: Origin, names: Names, form: import('../source/rewrite').Rewritten) => Program} */
function compileRewritten(code, origin, names, { code: rewritten, plan }) {
  const instantiate = native.compile.bind(undefined, rewritten, origin.name, origin.referrer);
  const run = instantiate();
  if (plan.declared.length === 0 || !/\bfunction\b|\bclass\b|=>/.test(code)) return { plan, origin, runFor: () => run };
  return { plan, origin, runFor: instancesOf(instantiate, new WeakMap([[names, run]])) };
}

/** @type {(code: string, origin: Origin, names: Names) => Program} */
function compile(code, origin, names) {
  const isBound = names.isBound.bind(names);
  const simple = origin.format === undefined && rewriteSimple(code, isBound);
  try {
    if (simple) return compileRewritten(code, origin, names, simple);
  } catch {
    // It is malformed, and the parser's report says where.
  }
  return compileRewritten(code, origin, names, rewrite(code, origin, isBound));
}

/** @type {(code: string, origin: Origin, names: Names) => Program} */
exports.programFor = (code, origin, names) => {
  const cached = recent.get(code);
  let program = cached ?? older.get(code);
  if (!program?.origin.equals(origin) || program.plan.direct.some(names.isBound, names)) {
    program = compile(code, origin, names);
  }
  if (program !== cached) remember(code, program);
  return program;
};
