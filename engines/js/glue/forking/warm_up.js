'use strict';
// Runs the paths that most jobs take. What V8 compiles for them is shared by all children, and none has to wait for it.

const { Console } = require('node:console');
const { Writable } = require('node:stream');
const { preloaded } = require('./preload');
const { adoptProcess } = require('./template');

/** V8 gives a function its caches only after some calls. */
const rounds = 12;

const samples = [
  '1 + 1',
  'const total = Math.max(1, 2); [total, { name: "x" }]',
  `const { a, b: [c] = [1] } = { a: 'x', ...{} }; let d = -2.5 * c + 1; var e;
   function f(g, ...h) { for (const i of h) if (i === g || !i) return \`\${i}\`; else d += 1; return null; }
   class J extends Error { k = /l/u; get m() { return this.k; } }
   try { for (let n = 0; n < 2; n++) e = typeof f(n, a) ? (o) => o?.p : async () => await new J(); }
   catch (q) { throw q; }
   [a.length, Math.max(d, 1), true, process.pid]`,
];

/**
 * @template {{ close(): void }} Scope
 * @param {{ makeScope(link: object, workspace: number): Scope, evaluate(scope: Scope, code: string, file: string): unknown }} glue
 * @returns {unknown[]} the scopes and results, for C++ to take as it will take a job's.
 */
exports.warmUp = ({ makeScope, evaluate }) => {
  const made = [];
  const nowhere = new Writable();
  nowhere.write = () => true;
  const quiet = new Console({ stdout: nowhere, ignoreErrors: false });
  for (let round = 0; round < rounds; round++) {
    const scope = makeScope({}, 0);
    for (const sample of samples) {
      const result = evaluate(scope, `${sample} // ${round}`, '');
      made.push(result);
      quiet.log('%s', round, { result });
    }
    scope.close();
    made.push(scope, () => round);
    // Each child does it anew. A library may hold the streams that it resets.
    if (preloaded.length === 0) adoptProcess(Number(process.hrtime.bigint()), Date.now() * 1000);
  }
  return made;
};
