// What happens when a client goes, or the daemon does.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import net from 'node:net';
import path from 'node:path';
import { describe, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';

import { bearer, call, Client, Daemon, eventually, listenOn, makeCertificate, makeFolder, proxyFor, pythonOnly, tlsFlags } from './support.mjs';
import { fetchFrom, framed, openWebSocket } from './transports.mjs';

const listeners = [...listenOn('tcp', 'tls', 'http', 'https'), '--listen', 'tcp:127.0.0.1:0?framing=lsp', '--listen', 'unix:koine.sock', ...tlsFlags];
const start = (t, ...flags) => Daemon.start(t, [...listeners, ...flags], { folder: makeCertificate(makeFolder()) });
const python = (code) => call(1, 'evaluate', { language: 'python', code, timeout_ms: 0 });
const waiting = python('import time\nwhile "go" not in shared: time.sleep(0.05)\n7');

async function connectLocally(daemon) {
  const client = new Client();
  const socket = net.connect(path.join(daemon.folder, 'koine.sock'));
  client.channel = framed(socket, socket, 'lines', client.receive);
  return client;
}

/** Each of these sends `waiting`, and gives its socket and a function for the result. */
const overLines = (scheme, query) => async (daemon) => {
  const client = await daemon.connect(scheme, undefined, { query });
  client.write(waiting);
  return { socket: client.channel.socket, result: async () => (await client.take()).result };
};
const overPost = (find) => async (daemon, t) => {
  const request = http.request(`${(await find(t, daemon)).url}/rpc`, { method: 'POST', headers: bearer(), agent: false });
  const response = new Promise((resolve) => request.on('response', resolve).on('error', resolve));
  await once(request.end(JSON.stringify(waiting)), 'finish');
  return { socket: request.socket, result: async () => JSON.parse(Buffer.concat(await (await response).toArray())).result };
};
const ways = {
  tcp: overLines('tcp'),
  tls: overLines('tls'),
  lsp: overLines('tcp', '?framing=lsp'),
  post: overPost((t, daemon) => daemon.listener('http')),
  'post through HAProxy': overPost(proxyFor),
};

/** Sooner than the minute after which the kernel gives up a closed socket by itself. */
async function untilRunning(daemon, count) {
  const until = Date.now() + 45_000;
  await eventually(async () => (await daemon.running()) === count);
  assert(Date.now() < until);
}

describe('a silent script', { concurrency: 3 }, () => {
  for (const [name, begin] of Object.entries(ways)) {
    test(`${name}: ends with its client, even one that half-closed first, and else is answered`, async (t) => {
      const daemon = await start(t, ...pythonOnly);
      const [killed, killedLater, patient] = [await begin(daemon, t), await begin(daemon, t), await begin(daemon, t)];
      await eventually(async () => (await daemon.running()) === 3);
      const heard = [killedLater, patient].map(({ socket }) => socket.end().bytesRead);
      killed.socket.destroy();
      await eventually(() => killedLater.socket.bytesRead > heard[0] + 1 && patient.socket.bytesRead > heard[1] + 1);
      killedLater.socket.destroy();
      await untilRunning(daemon, 1);
      await daemon.owner.ask('set', { path: 'go', value: true });
      assert.equal(await patient.result(), 7);
    });
  }

  test('ends with a WebSocket, through HAProxy too, and with a client that is no longer read', async (t) => {
    const daemon = await start(t, ...pythonOnly, '--max-queued-requests', '2');
    const far = await openWebSocket(await proxyFor(t, daemon), () => {}, { headers: bearer() });
    const near = await Promise.all(['tcp', 'https'].map(async (scheme) => (await daemon.connect(scheme)).channel));
    for (const channel of [far, ...near, ...near, ...near]) channel.send(JSON.stringify(waiting));
    await eventually(async () => (await daemon.running()) === 3);
    for (const { socket } of [far, ...near]) (socket.terminate ?? socket.destroy).call(socket);
    await untilRunning(daemon, 0);
  });

  test('that owes no reply sends no blanks', async (t) => {
    const daemon = await start(t, ...pythonOnly);
    const client = await daemon.connect('tcp');
    const before = client.channel.socket.bytesRead;
    const slow = { ...python('import time\ntime.sleep(3.5)'), id: undefined };
    client.channel.socket.end(JSON.stringify(slow));
    assert.equal((await daemon.post(slow, { Via: '1.1 proxy' })).status, 204);
    await client.untilClosed();
    assert.equal(client.channel.socket.bytesRead, before);
  });
});

const size = 12_000_000;

for (const scheme of ['stdio', 'unix', 'tcp', 'tls', 'http', 'https']) {
  test(`${scheme}: SIGTERM lets a client read its reply to the end`, async (t) => {
    const daemon = await start(t, ...pythonOnly, '--shutdown-ms', '60000');
    const client = scheme === 'stdio' ? daemon.owner : await (scheme === 'unix' ? connectLocally(daemon) : daemon.connect(scheme));
    const input = scheme === 'stdio' ? daemon.process.stdout : client.channel.socket;
    const closed = once(input, 'close');
    input.pause();
    client.write(python(`print("making")\n"x" * ${size}`));
    await eventually(() => daemon.log.includes('making'));
    daemon.process.kill('SIGTERM');
    await sleep(500);
    input.resume();
    assert.equal((await client.reply(1)).result.length, size);
    assert.deepEqual(await daemon.ended, [0, null]);
    if (scheme.startsWith('http')) assert.equal((await closed)[0], 1001);
  });
}

for (const scheme of ['tcp', 'http']) {
  test(`${scheme}: SIGTERM also lets it read the replies that are past max-unsent-bytes`, async (t) => {
    const daemon = await start(t, ...pythonOnly, '--shutdown-ms', '60000', '--max-unsent-bytes', '1MiB');
    const client = await daemon.connect(scheme);
    client.channel.socket.pause();
    const code = `import time\nwhile "go" not in shared: time.sleep(0.05)\n"x" * ${size / 4}`;
    const ids = [...'abcde'].map((workspace) => client.send('evaluate', { language: 'python', code, workspace }));
    await eventually(async () => (await daemon.running()) === ids.length);
    await daemon.owner.ask('set', { path: 'go', value: true });
    daemon.process.kill('SIGTERM');
    await sleep(500);
    client.channel.socket.resume();
    for (const id of ids) assert.equal((await client.reply(id)).result.length, size / 4);
    assert.deepEqual(await daemon.ended, [0, null]);
  });
}

test('SIGTERM lets a POST finish, tells a WebSocket that has shown no token, and leaves behind a client that does not read', async (t) => {
  const daemon = await start(t, ...pythonOnly, '--auth-ms', '60000');
  const closed = once((await daemon.stranger('http')).channel.socket, 'close');
  const stalled = await connectLocally(daemon);
  stalled.channel.socket.pause();
  stalled.write(python(`print("stalled")\n"x" * ${size}`));
  const response = fetchFrom(daemon.listener('http'), '/rpc', { body: JSON.stringify(python(`print("posted")\n"x" * ${size}`)), headers: bearer() });
  await eventually(() => daemon.log.includes('stalled') && daemon.log.includes('posted'));
  daemon.process.kill('SIGTERM');
  assert.equal(JSON.parse((await response).text).result.length, size);
  assert.equal((await closed)[0], 1001);
  assert.deepEqual(await daemon.ended, [0, null]);
});

const forks = {
  python: 'import os, time\nif not (pid := os.fork()): time.sleep(100); os._exit(0)\npid',
  ruby: 'fork { sleep 100 }',
  js: 'require("child_process").spawn("sleep", ["100"], { stdio: "ignore" }).pid',
};

for (const [language, code] of Object.entries(forks)) {
  test(`a child of ${language} keeps no listener and no client`, async (t) => {
    const daemon = await start(t, '--engines', language);
    const clients = [daemon.owner, await connectLocally(daemon), await daemon.connect('tcp'), await daemon.connect('https')];
    const child = await clients[1].eval(language, code);
    t.after(() => process.kill(child, 'SIGKILL'));
    await daemon.kill();
    for (const client of clients) await client.untilClosed();
    assert(fs.existsSync(`/proc/${child}/fd/2`));
    const again = ['--listen', `tcp:127.0.0.1:${daemon.listener('tcp').port}`, '--listen', 'unix:koine.sock', ...pythonOnly];
    await (await Daemon.start(t, again, { folder: daemon.folder })).connect('tcp');
  });
}

test('beside 1,100 clients, a script still opens descriptors that select takes', async (t) => {
  const daemon = await start(t, ...pythonOnly);
  const crowd = [];
  t.after(() => crowd.forEach((client) => client.channel.close()));
  while (crowd.length < 1100) {
    crowd.push(await connectLocally(daemon));
    await crowd.at(-1).ask('ping');
  }
  assert.equal(await daemon.owner.eval('python', 'import os, select\n_, end = os.pipe()\nselect.select([], [end], [])[1] == [end]'), true);
});
