// Wrong tokens are slowed. A busy machine only makes these bounds easier to keep.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import { bearer, call, Daemon, eventually, listenOn, makeCertificate, makeFolder, proxyFor, pythonOnly, tlsFlags, token } from './support.mjs';
import { fetchFrom } from './transports.mjs';

const flags = [...listenOn('tcp', 'tls', 'http'), ...tlsFlags, ...pythonOnly, '--auth-ms', '60000'];
const start = (t, ...more) => Daemon.start(t, [...flags, ...more], { folder: makeCertificate(makeFolder()) });
const times = (count, action) => Array.from({ length: count }, (_, index) => action(index));
const post = async (listener, secret, { headers, ...options } = {}) =>
  (await fetchFrom(listener, '/rpc', { body: JSON.stringify(call(1, 'ping')), headers: { ...bearer(secret), ...headers }, agent: false, ...options })).status;

/** Keeps the queue of one address full until the test ends. */
async function flood(t, guess) {
  let over = false;
  const statuses = new Set();
  const guessers = times(140, async () => {
    while (!over) statuses.add(await guess().catch(() => (over = true)));
  });
  t.after(() => Promise.all(guessers, (over = true)));
  await eventually(() => statuses.has(429));
}

test('one address gets under 100 verdicts a second, over all transports together', async (t) => {
  const daemon = await start(t);
  const greet = (scheme) => async () => assert.equal((await (await daemon.stranger(scheme)).refused('auth', { token: 'wrong' })).code, -32006);
  const ways = [
    greet('tcp'),
    greet('tls'),
    greet('http'),
    () => assert.rejects(daemon.stranger('http', { headers: bearer('wrong') }), /401/),
    async (index) => assert.equal(await post(daemon.listener('http'), 'wrong', { headers: { 'X-Forwarded-For': `192.0.2.${index}` } }), 401),
    async () => assert.equal((await daemon.fetch('/metrics', { headers: bearer('wrong') })).status, 401),
  ];
  const begun = performance.now();
  await Promise.all(times(100, (index) => ways[index % ways.length](index)));
  assert(performance.now() - begun > 1500);
});

test('a right token waits its turn, and what was sent after it is served', async (t) => {
  const daemon = await start(t);
  const guesses = times(100, () => post(daemon.listener('http'), 'wrong'));
  await Promise.any(guesses);
  const eager = async (scheme) => {
    const client = await daemon.stranger(scheme);
    client.send('auth', { token });
    const id = client.send('evaluate', { language: 'python', code: 'len(text)', bindings: { text: 'x'.repeat(100_000) } });
    if (scheme !== 'http') client.channel.socket.end();
    return (await client.reply(id)).result;
  };
  assert.deepEqual(await Promise.all([...['tcp', 'tls', 'http'].map(eager), post(daemon.listener('http'), token)]), [100_000, 100_000, 100_000, 200]);
  await Promise.all(guesses);
});

test('a flood keeps out no other address, and no client that is in', async (t) => {
  const daemon = await start(t);
  const member = await daemon.connect('tcp');
  await flood(t, () => post(daemon.listener('http'), 'wrong'));
  assert.equal(await member.ask('ping'), 'pong');
  for (const scheme of ['tcp', 'tls', 'http']) await daemon.connect(scheme, token, { localAddress: '127.0.0.2' });
});

test('behind a trusted proxy a flood keeps out no other client, whatever address it claims', async (t) => {
  const proxy = await proxyFor(t, await start(t, '--trust-proxy', '127.0.0.1'));
  await flood(t, () => post(proxy, 'wrong', { localAddress: '127.0.0.3', headers: { 'X-Forwarded-For': '127.0.0.2' } }));
  for (let count = 0; count < 5; count++) assert.equal(await post(proxy, token, { localAddress: '127.0.0.2' }), 200);
});
