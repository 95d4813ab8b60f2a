// A script that glue/source/simple.js rewrites must do what it does when the parser reads it.

import assert from 'node:assert/strict';
import { after, test } from 'node:test';

import { rewriteSimple } from '../../engines/js/glue/source/simple.js';
import { Daemon } from '../net/support.mjs';

const { owner } = await Daemon.start({ after }, ['--engines', 'js']);

const rewritten = (code) => rewriteSimple(code, () => false)?.code;

const setUp = `var a = 1, b = 'two', o = { k: 3, f() { return this === o }, 1: [4] }, list = [5, 6]; const fixed = 7;
  function f() { 'use strict'; return [typeof this, ...[...arguments].map(String)] }
  class K { constructor(v) { this.v = v } }`;
const names = ['a', 'b', 'o', 'list', 'fixed', 'f', 'K', 'fresh', 'x', 'Math', 'Date', 'undefined', 'NaN'];
const state = `[${names.map((name) => `typeof ${name} === 'undefined' || ${name}`)}]`;

async function outcome(workspace, code) {
  const { result, error } = await owner.reply(owner.send('evaluate', { language: 'js', code, workspace, as: 'display' }));
  return error ? [error.code, error.message, error.data?.line] : result;
}

/** Runs the scripts in turn in two workspaces. In one, a comment sends each to the parser. */
async function compare(scripts) {
  for (const workspace of ['simple', 'parsed']) await owner.run('js', setUp, { workspace });
  for (const code of scripts) {
    const [simple, parsed] = await Promise.all([
      Promise.all([outcome('simple', code), outcome('simple', state)]),
      Promise.all([outcome('parsed', `/* */${code}`), outcome('parsed', `/* */${state}`)]),
    ]);
    assert.deepEqual(simple, parsed, code);
  }
  for (const workspace of ['simple', 'parsed']) await owner.ask('workspace.close', { workspace });
}

test('scripts that differ only in their literals have one rewritten form', () => {
  const forms = [1, 20.5].map((n) => rewritten(`const total = f(${n}, 'n${n}') * o[${n}]; [{ total, k: -${n} }] // ${n}`));
  assert.notEqual(forms[0], undefined);
  assert.equal(forms[0], forms[1]);
  assert.equal(rewritten('/* */1'), undefined);
});

test('literals stay where a message or a text shows them', () =>
  compare([
    ...['o[1]()', 'o[2]()', "o['k'](1)", '[1, 2].g()', '(1 + 2)()', 'f(1)[2]()', 'f(...3)', '[...o[7]]', '"s"(1)'],
    ...['f(x => x + 1)', "f((x, y) => ({ x, a, s: 's' }), 2)", 'f(() => f(1))', 'f((x, // why\ny) => x + // how\n1)'],
    ...['new Map(5)', 'list.map(5)'],
  ]));

test('names are read, called, assigned and declared alike', () =>
  compare([
    ...['f()', '(f)()', 'f?.()', 'o.f()', '(o.f)()', 'typeof absent', 'typeof (absent)', 'typeof absent.k', 'absent'],
    ...['fixed = 1', 'fixed++', '(a)++', '(a) = 2', '[a, b] = [b, a]', '({ a } = { a: 9 })', 'new K(1).v', 'new K'],
    ...['x; let x = 1', 'const x = x', 'let x; x', 'const x = 1, y = x + 1; y', 'let x = 1; let x = 2', 'var x = 3; x'],
    ...['var x; x', 'x = () => 1; x.name', 'Math.PI; const Math = 1', 'Math', 'Date = 2; Date', 'NaN = 1; NaN'],
    ...['"use strict"; never = 1', '"only"', 'a\n++\nb', 'a\nf(1)', 'a = f\n(1)', 'a // one\n+ 1 // two', '1;;'],
    ...['1; let z = 2', 'a <!-- b', '010 + 0x10 + 1e3 + .5', String.raw`'\n' + "\""`, '({ __proto__: null })', ''],
    ...['const fs = require("fs"); typeof fs', 'this === globalThis', '1\n\nabsent', 'f(a => a, a)', '/a/.source'],
  ]));

test('malformed scripts are refused alike', () =>
  compare(['1 = 2', '1++', '++1', '-1 ** 2', '1 ?? 2 || 3', 'o?.k = 1', '1 2', 'f(1', '1 +', 'const c', '"open', '({ 1 })']));

test('random scripts', async () => {
  let seed = 1;
  const pick = (choices) => choices[(seed = (seed * 48271) % 2147483647) % choices.length];
  const forms = `N N N N 1 2.5 "k" 'f' null E+E E*E E<E E??E E&&E E?E:E -E !E typeof~E (E) (E,E) N=E N+=E N++ --N o.k=E
    E.k E?.k E[E] E(E) E() f(E,E) f(...E) f(N=>E) list.map((x)=>E) [E,E] ({k:E,N}) new~N(E) E~in~o E\\E`.split(/\s+/);
  const statements = ['E', 'E', 'E', 'const~N=E', 'let~N=E,N', 'var~N=E'];
  const expand = (form, depth) =>
    form.replace(/[EN~\\]/g, (mark) => {
      if (mark === 'E') return expand(pick(depth > 0 ? forms : forms.slice(0, 9)), depth - 1);
      return { '~': ' ', '\\': '\n' }[mark] ?? pick(names);
    });
  let simple = 0;
  for (let round = 0; round < 20; round++) {
    const scripts = Array.from({ length: 25 }, () => expand(pick(statements) + pick(['', ';E', '\\E']), 2));
    simple += scripts.filter(rewritten).length;
    await compare(scripts);
  }
  assert.ok(simple > 250, `only ${simple} were simple`);
});
