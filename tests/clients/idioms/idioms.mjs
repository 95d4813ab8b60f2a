import assert from 'node:assert/strict';
import { getEventListeners } from 'node:events';
import { after, test } from 'node:test';
import { inspect } from 'node:util';
import { runInNewContext } from 'node:vm';

import { Cancelled, connect, KoineError, NotConvertible, NotFound, WorkspaceEnded } from '../../../clients/js/node.js';

const koine = await connect();
after(() => koine.close());
const echo = (value) => koine.evaluate('js', 'value', { bindings: { value } });

test("JavaScript's own values", async () => {
  const sent = [undefined, new Set([1]), new Array(1), 5n, new Uint8Array([7]).buffer, runInNewContext('({ a: 1 })')];
  assert.deepEqual(await echo(sent), [null, [1], [null], 5, new Uint8Array([7]), { a: 1 }]);
  for (const value of [Symbol('a'), new Date(NaN), /a/, '\ud800']) await assert.rejects(echo(value), NotConvertible);
  await assert.rejects(koine.evaluate('ruby', '{1 => 1, 1.0 => 2}'), /same key/);
});

test('a proxy shows itself with no request', async () => {
  const range = await koine.evaluate('python', 'range(3)');
  assert.deepEqual([inspect(range), `${range.stop}`], ['[proxy of python range]', '[proxy of python range.stop]']);
  assert.equal(JSON.stringify([range]), '["[proxy of python range]"]');
});

test('what cannot be awaited is refused', async () => {
  const range = await koine.evaluate('python', 'range(3)');
  assert.throws(() => (range.a = 1), /client\.set/);
  assert.throws(() => delete range.a, /client\.delete/);
  await assert.rejects(echo(range.stop), /read it first/);
  await assert.rejects(koine.batch(async (batch) => void batch.set('unsent', 1)), /cannot be async/);
  assert.equal(await koine.has('unsent'), false);
});

test('using releases a proxy', async () => {
  let kept;
  {
    using length = await koine.evaluate('python', 'len');
    assert.equal(await length('ab'), 2);
    kept = length;
  }
  await assert.rejects(kept('ab'), (error) => error instanceof NotFound && error instanceof KoineError);
});

test('a request with an aborted signal is not sent', async () => {
  const aborted = koine.options({ signal: AbortSignal.abort() });
  await assert.rejects(aborted.set('unsent', 1), Cancelled);
  await assert.rejects(aborted.batch((batch) => [batch.ping(), batch.set('unsent', 1)]), Cancelled);
  assert.equal(await koine.has('unsent'), false);
});

test('a signal is let go, and does not bind the result', async () => {
  const controller = new AbortController();
  const length = await koine.evaluate('python', 'len', { signal: controller.signal });
  assert.deepEqual(getEventListeners(controller.signal, 'abort'), []);
  controller.abort();
  assert.equal(await length('ab'), 2);
});

test('a mistyped option is named', () => assert.rejects(koine.evaluate('js', '1', { timeout: 5 }), /no option 'timeout'/));

test('an async callback uses the client', async () => {
  assert.equal(await koine.evaluate('python', 'ask("1 + 1") + 1', { bindings: { ask: (code) => koine.evaluate('ruby', code) } }), 3);
});

test("a mirror's snapshots share what did not change", async () => {
  await koine.set('state', { kept: [1], edited: [1] });
  using mirror = await koine.mirror('state');
  const before = mirror.value;
  await koine.set('state.edited.0', 2);
  assert.equal(mirror.value.kept, before.kept);
  assert.deepEqual([before.edited, mirror.value.edited], [[1], [2]]);
});

test('a workspace lasts for its function, and finishes as Node does', async () => {
  const printed = [];
  const status = await koine.openWorkspace({ args: ['a'], env: { STAGE: 'test' } }, async (job) => {
    assert.deepEqual(await job.evaluate('js', '[process.pid, process.env.STAGE, ...koine.args]'), [job.pid, 'test', 'a']);
    await job.evaluate('js', "process.on('exit', () => console.log('bye')); process.exitCode = 3");
    return job.options({ onOutput: (text) => printed.push(text), result: 'repr' }).finish();
  });
  assert.deepEqual([status, printed.join('')], [3, 'bye\n']);
  const closed = await koine.openWorkspace((job) => job);
  await assert.rejects(closed.evaluate('js', '1'), WorkspaceEnded);
});

test('await using closes a workspace, even a dead one, and not the connection', async () => {
  {
    await using job = await koine.openWorkspace({ workspace: 'lab' });
    await assert.rejects(job.evaluate('python', 'import os; os._exit(7)'), { name: 'WorkspaceEnded', reason: 'exit', status: 7 });
  }
  assert.deepEqual(await koine.request('workspace.list'), []);
});
