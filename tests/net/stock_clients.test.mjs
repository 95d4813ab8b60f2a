// Clients that know nothing of Koine, the koine command, and a parent on stdio.
import assert from 'node:assert/strict';
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { after, test } from 'node:test';
import { promisify } from 'node:util';
import jayson from 'jayson/promise/index.js';
import * as rpc from 'vscode-jsonrpc/node';

import { bearer, call, Daemon, environment, eventually, koined, listenOn, makeCertificate, makeFolder, pythonOnly, runKoined, tlsFlags, token } from './support.mjs';

const folder = makeCertificate(makeFolder());
const daemon = await Daemon.start({ after }, [...listenOn('tcp', 'tls', 'http', 'https'), ...tlsFlags, ...pythonOnly], { folder });
const output = async (program, words, env) => (await promisify(execFile)(program, words, { cwd: folder, env: environment(folder, env) })).stdout;
const sum = { language: 'python', code: '40 + 2' };

test('curl, with a small and a large body', async () => {
  const large = { language: 'python', code: 'len(text)', bindings: { text: 'x'.repeat(3_000_000) } };
  fs.writeFileSync(path.join(folder, 'large.json'), JSON.stringify(call(1, 'evaluate', large), null, 2));
  for (const scheme of ['http', 'https']) {
    const curl = async (body) => {
      const words = ['-sS', '--cacert', 'cert.pem', '--oauth2-bearer', token, '--data-binary', body, `${daemon.listener(scheme).url}/rpc`];
      return JSON.parse(await output('curl', words)).result;
    };
    assert.equal(await curl(JSON.stringify(call(1, 'evaluate', sum))), 42);
    assert.equal(await curl('@large.json'), 3_000_000);
  }
});

test('jayson, over HTTP and a WebSocket', async () => {
  const { host, port } = daemon.listener('http');
  const client = jayson.Client.http({ host, port, path: '/rpc', headers: bearer() });
  assert.equal((await client.request('evaluate', sum)).result, 42);
  const batch = [client.request('ping', {}, undefined, false), client.request('nonsense', {}, undefined, false)];
  assert.deepEqual((await client.request(batch)).map((reply) => reply.result ?? reply.error.code), ['pong', -32601]);

  const { channel } = await daemon.stranger('http', { headers: bearer() });
  assert.equal((await jayson.Client.websocket({ ws: channel.socket }).request('evaluate', sum)).result, 42);
});

test('vscode-jsonrpc on stdio, with a callback and its own cancellation', async (t) => {
  const child = spawn(koined, ['--listen', 'stdio?framing=lsp', ...pythonOnly], { env: environment(folder), stdio: ['pipe', 'pipe', 'ignore'] });
  t.after(() => child.kill('SIGKILL'));
  const connection = rpc.createMessageConnection(new rpc.StreamMessageReader(child.stdout), new rpc.StreamMessageWriter(child.stdin));
  connection.onRequest('callback', ({ args }) => `${args[0]}é`);
  connection.listen();
  const bindings = { f: { $k: 'callback', id: 'f' } };
  assert.equal(await connection.sendRequest('evaluate', { language: 'python', code: 'f("caf")', bindings }), 'café');

  const source = new rpc.CancellationTokenSource();
  const spinning = connection.sendRequest('evaluate', { language: 'python', code: 'while True: pass' }, source.token);
  await eventually(async () => (await connection.sendRequest('status')).running.length);
  source.cancel();
  await assert.rejects(spinning, { code: -32002 });
  child.stdin.end();
  assert.deepEqual(await once(child, 'exit'), [0, null]);
});

test('stdio may be files, and scripts can neither read nor write it', () => {
  const noise = 'import os, sys\nos.write(1, b"raw")\nos.system("echo child; cat")\nprint("printed")\nsys.stdin.read()';
  const requests = [call(1, 'evaluate', { language: 'python', code: noise }), call(2, 'evaluate', { language: 'python', code: '"x" * 2_000_000' })];
  const [input, replies] = ['in', 'out'].map((name) => path.join(folder, name));
  fs.writeFileSync(input, requests.map((request) => JSON.stringify(request)).join('\r\n'));
  const { status, stderr } = runKoined(folder, ['--listen', 'stdio', ...pythonOnly], { stdio: [fs.openSync(input), fs.openSync(replies, 'w'), 'pipe'] });
  assert.equal(status, 0);
  assert.deepEqual(fs.readFileSync(replies, 'utf8').trim().split('\n').map((line) => JSON.parse(line).result.length), [0, 2_000_000]);
  for (const text of ['raw', 'child', 'printed']) assert(stderr.includes(text));
});

test('a daemon on stdio ends when its parent stops reading, even with a script running', async (t) => {
  const own = await Daemon.start(t, pythonOnly);
  own.owner.send('evaluate', { language: 'python', code: 'while True: pass', timeout_ms: 0 });
  await eventually(own.running);
  own.process.stdout.destroy();
  assert.deepEqual(await own.ended, [0, null]);
});

test('the koine command reaches every listener', async () => {
  const koine = path.join(path.dirname(koined), 'koine');
  const words = ['eval', '--ca-file', 'cert.pem', '-l', 'python', '40 + 2'];
  for (const [scheme, listener] of Object.entries({ tcp: 'tcp', tls: 'tls', http: 'http', https: 'https', ws: 'http', wss: 'https' })) {
    const address = `${scheme}:127.0.0.1:${daemon.listener(listener).port}`;
    assert.equal(await output(koine, [...words, '--connect', address, '--token-file', 'token']), '42\n');
    assert.equal(await output(koine, words, { KOINE_ADDRESS: address, KOINE_TOKEN: token }), '42\n');
    await assert.rejects(output(koine, words, { KOINE_ADDRESS: address, KOINE_TOKEN: 'wrong' }), /token/);
  }
});
