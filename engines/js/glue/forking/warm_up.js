'use strict';
// Runs the paths that most jobs take. What V8 compiles for them is shared by all children, and none has to wait for it.

const { Console } = require('node:console');
const { Writable } = require('node:stream');
const { runProgram } = require('../node/ending');
const { Scope } = require('../scope/scope');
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

exports.warmUp = () => {
  const nowhere = new Writable();
  nowhere.write = () => true;
  const quiet = new Console({ stdout: nowhere, ignoreErrors: false });
  for (let round = 0; round < rounds; round++) {
    const scope = new Scope({}, 0);
    for (const sample of samples) {
      const result = runProgram(() => scope.evaluate(`${sample} // ${round}`, ''), false);
      quiet.log('%s', round, { result });
    }
    scope.close();
    // Each child does it anew. A library may hold the streams that it resets.
    if (preloaded.length === 0) adoptProcess(Number(process.hrtime.bigint()), Date.now() * 1000);
  }
};
