'use strict';
// Compiled scripts. They hold nothing of any workspace, so all workspaces share them.

const native = require('../base/native');
const { rewrite } = require('../source/rewrite');
const { rewriteSimple } = require('../source/simple');
const { Origin } = require('./origin');

/** @typedef {InstanceType<typeof Origin>} ScriptOrigin */
/** @typedef {import('../source/rewrite').Plan} Plan */
/** @typedef {{ plan: Plan, origin: ScriptOrigin, runFor(names: Names): Function }} Program */
/** @typedef {{ isBound(name: string): boolean }} Names */

/** In characters of source, with an allowance for each program's fixed cost. */
const generationSize = 4 << 20;
const programSize = 4096;

/** @type {Map<string, Program>} */
let recent = new Map();
/** @type {Map<string, Program>} What is not used again before `recent` fills up is dropped. */
let older = new Map();
let recentSize = 0;

const mostForms = 512;

/** @type {Map<string, Function>} By their rewritten code, which simple scripts share if only their literals differ. */
const forms = new Map();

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

/** @type {(code: string, plan: Plan) => boolean} */
const definesFunctions = (code, plan) => plan.declared.length > 0 && /\bfunction\b|\bclass\b|=>/.test(code);

/** @type {(code: string, names: Names) => Program | undefined} */
function compileSimple(code, names) {
  const simple = rewriteSimple(code, (name) => names.isBound(name));
  if (simple === undefined || definesFunctions(code, simple.plan)) return undefined;
  const origin = Origin.none;
  let run = forms.get(simple.code);
  if (run === undefined) {
    try {
      run = /** @type {Function} */ (native.compile(simple.code, origin.name, origin.referrer));
    } catch {
      // It is malformed, and the parser will say how.
      return undefined;
    }
    if (forms.size === mostForms) forms.clear();
    forms.set(simple.code, run);
  }
  return { plan: simple.plan, origin, runFor: () => run };
}

/** @type {(code: string, origin: ScriptOrigin, names: Names) => Program} */
function compile(code, origin, names) {
  const { code: rewritten, plan } = rewrite(code, origin, names.isBound.bind(names));
  const instantiate = native.compile.bind(undefined, rewritten, origin.name, origin.referrer);
  const run = instantiate();
  if (!definesFunctions(code, plan)) return { plan, origin, runFor: () => run };
  return { plan, origin, runFor: instancesOf(instantiate, new WeakMap([[names, run]])) };
}

/** @type {(code: string, origin: ScriptOrigin, names: Names) => Program} */
exports.programFor = (code, origin, names) => {
  const cached = recent.get(code);
  let program = cached ?? older.get(code);
  if (!program?.origin.equals(origin) || program.plan.direct.some(names.isBound, names)) {
    program = (origin === Origin.none && compileSimple(code, names)) || compile(code, origin, names);
  }
  if (program !== cached) remember(code, program);
  return program;
};
