'use strict';
// Compiled scripts. They hold nothing of any workspace, so all workspaces share them.

const native = require('../native');
const { rewrite } = require('./rewrite');

/** @typedef {Omit<import('./rewrite').Rewritten, 'code'> & { filename: string, run: Function }} Program */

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

/** @type {(code: string, filename: string, names: { isBound(name: string): boolean }) => Program} */
exports.programFor = (code, filename, names) => {
  const cached = recent.get(code);
  let program = cached ?? older.get(code);
  if (program?.filename !== filename || program.direct.some(names.isBound, names)) {
    const { code: rewritten, ...plan } = rewrite(code, filename, (name) => names.isBound(name));
    program = { ...plan, filename, run: native.compile(rewritten, filename) };
  }
  if (program !== cached) remember(code, program);
  return program;
};
