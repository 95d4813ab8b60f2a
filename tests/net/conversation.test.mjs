// What every two-way transport must carry.
import assert from 'node:assert/strict';
import { after, describe, test } from 'node:test';

import { call, Daemon, eventually, listenOn, makeCertificate, makeFolder, pythonOnly, tlsFlags } from './support.mjs';

const schemes = ['tcp', 'tls', 'http', 'https'];
const limits = ['--max-message-bytes', '8MiB', '--max-unsent-bytes', '1MiB', '--max-queued-requests', '50'];
const folder = makeCertificate(makeFolder());
const daemon = await Daemon.start({ after }, [...listenOn(...schemes), ...tlsFlags, ...pythonOnly, ...limits], { folder });
const forever = { language: 'python', code: 'import time\nwhile True: time.sleep(0.01)', timeout_ms: 0 };

for (const scheme of schemes) {
  describe(scheme, () => {
    test('output, callbacks, changes and events reach the client', async () => {
      const client = await daemon.connect(scheme);
      await client.ask('observe', { path: scheme });
      await client.ask('subscribe', { name: scheme });
      const bindings = { ask: { $k: 'callback', id: 'f' }, key: scheme };
      const code = 'print("asking")\nshared[key] = ask(20) + 1\nkoine.emit(key, "done")';
      const id = client.send('evaluate', { language: 'python', code, bindings, output: 'stream' });
      const question = await client.take((message) => message.method === 'callback');
      assert.deepEqual(question.params.args, [20]);
      client.write({ jsonrpc: '2.0', id: question.id, result: 41 });
      assert.equal((await client.reply(id)).result, null);
      assert.match((await client.incoming('output')).text, /^asking/);
      assert.equal((await client.incoming('changed')).patch[0].value, 42);
      assert.equal((await client.incoming('event')).payload, 'done');
    });

    test('many requests in a row, then many at once, keep their order', async () => {
      const client = await daemon.connect(scheme);
      await client.run('python', 'import itertools\ncounter = itertools.count()');
      const next = { language: 'python', code: 'next(counter)' };
      for (let count = 0; count < 200; count++) assert.equal(await client.ask('evaluate', next), count);
      for (let count = 0; count < 2000; count++) client.send('evaluate', next);
      for (let count = 200; count < 2200; count++) assert.equal((await client.take()).result, count);
    });

    test('large messages pass both ways, even to a client that reads late', async () => {
      const client = await daemon.connect(scheme);
      const text = 'ü€'.repeat(1_000_000);
      await client.ask('set', { path: 'large', value: text });
      client.channel.socket.pause();
      const ids = [1, 2, 3, 4].map(() => client.send('get', { path: 'large' }));
      assert.equal(await daemon.owner.ask('ping'), 'pong');
      client.channel.socket.resume();
      for (const id of ids) assert((await client.reply(id)).result === text);
    });

    test('bad JSON gets an error, and the connection lives', async () => {
      const client = await daemon.connect(scheme);
      client.channel.send('{"jsonrpc": ');
      assert.equal((await client.take()).error.code, -32700);
      client.write([call(1, 'ping'), call(undefined, 'ping'), call('two', 'has')]);
      assert.deepEqual((await client.take()).map((reply) => reply.result), ['pong', true]);
    });

    test('a message past the limit is named, and then the connection closes', async () => {
      const client = await daemon.connect(scheme);
      client.send('set', { path: 'excess', value: 'x'.repeat(9 << 20) });
      const { error } = await client.take();
      assert.equal(error.code, -32005);
      assert.match(error.message, /max-message-bytes/);
      await client.untilClosed();
    });

    test('cancel is heard while a request runs', async () => {
      const client = await daemon.connect(scheme);
      for (let count = 0; count < 5; count++) await client.eval('python', '1');
      const id = client.send('evaluate', forever);
      await eventually(daemon.running);
      assert.equal(await client.ask('cancel', { id }), true);
      assert.equal((await client.reply(id)).error.code, -32002);
    });

    test('a client that goes away takes its work with it', async () => {
      const client = await daemon.connect(scheme);
      client.send('evaluate', { ...forever, code: 'while True: print("still here")', output: 'stream' });
      await client.incoming('output');
      const { socket } = client.channel;
      (socket.terminate ?? socket.destroy).call(socket);
      await eventually(async () => (await daemon.running()) === 0);
    });

    test('a client that reads no events is dropped', async () => {
      const client = await daemon.connect(scheme);
      await client.ask('subscribe', { name: `flood.${scheme}` });
      client.channel.socket.pause();
      await daemon.owner.run('python', 'for _ in range(300): koine.emit(name, "x" * 100_000)', { bindings: { name: `flood.${scheme}` } });
      client.channel.socket.resume();
      await client.untilClosed();
    });
  });
}

for (const scheme of ['tcp', 'tls']) {
  test(`${scheme}: a half-close still gets its replies, and the last line needs no newline`, async () => {
    const client = await daemon.connect(scheme);
    client.channel.socket.end(JSON.stringify(call(7, 'evaluate', { language: 'python', code: 'import time\ntime.sleep(0.2)\n"late"' })));
    assert.equal((await client.reply(7)).result, 'late');
    await client.untilClosed();
  });
}

test('tcp: a reset cancels silent work', async () => {
  const client = await daemon.connect('tcp');
  client.send('evaluate', forever);
  await eventually(daemon.running);
  client.channel.socket.resetAndDestroy();
  await eventually(async () => (await daemon.running()) === 0);
});

test('a peer that takes no output for peer-ms is dropped, and an idle one stays', async (t) => {
  const hasty = await Daemon.start(t, [...listenOn('tcp', 'http'), ...pythonOnly, '--peer-ms', '1000']);
  for (const scheme of ['tcp', 'http']) {
    const [idle, stalled] = [await hasty.connect(scheme), await hasty.connect(scheme)];
    stalled.send('evaluate', { ...forever, code: 'while True: print("x" * 100_000)', output: 'stream' });
    await stalled.incoming('output');
    stalled.channel.socket.pause();
    await eventually(async () => (await hasty.running()) === 0);
    assert.equal(await idle.ask('ping'), 'pong');
  }
});

test('a WebSocket message may be fragmented or binary, and pings are answered', async () => {
  const client = await daemon.connect('http');
  const { socket } = client.channel;
  const text = JSON.stringify(call(8, 'ping'), null, 2);
  socket.send(text.slice(0, 9), { fin: false });
  await new Promise((resolve) => socket.once('pong', resolve).ping());
  socket.send(text.slice(9));
  socket.send(Buffer.from(JSON.stringify(call(9, 'ping'))));
  assert.deepEqual([(await client.reply(8)).result, (await client.reply(9)).result], ['pong', 'pong']);
});
