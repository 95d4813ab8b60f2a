// Streamable HTTP: who gets in, with which rights, and whose workspace a call has.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { after, test } from 'node:test';

import { bearer, call, Daemon, eventually, makeCertificate, makeFolder, tlsFlags, token } from '../net/support.mjs';
import { fetchFrom } from '../net/transports.mjs';
import { current, earlier, isRunning, listening, modules, overHttp, revisions, start } from './support.mjs';

const config = `
[template.guest.sandbox]

[[token]]
name = "clerk"
token-file = "clerk.token"
methods = ["call", "get", "observe"]
read = ["site.open"]
call = ["till.gross", "till.fail", "greet"]

[[role]]
name = "student"
template = "guest"
read = ["users.{user}"]
call = ["greet.hello"]

[[role]]
name = "caller"
methods = ["call"]
call = ["sums"]
`;
const folder = makeCertificate(makeFolder({ 'koine.toml': config, 'clerk.token': 'the-clerk', 'more/sums.js': 'function less(a, b) { return a - b }' }));
const flags = ['--listen', 'tcp:127.0.0.1:0', '--listen', 'unix:own.sock', '--config', 'koine.toml', '--modules', modules, '--modules', 'more'];
const daemon = await Daemon.start({ after }, flags, { folder });
const { owner } = daemon;
const address = `tcp:127.0.0.1:${daemon.listener('tcp').port}`;
const { url } = await listening({ after }, folder, ['-c', address, '--allow-origin', 'https://app.example', '--allow-host', 'mcp.example']);

const issue = (user) => owner.ask('token.issue', { role: 'student', user, ttl_ms: 3_600_000 });
const initialize = call(1, 'initialize', { protocolVersion: earlier, capabilities: {}, clientInfo: { name: 'raw', version: '1' } });

function post(headers, { to = url, body = JSON.stringify(initialize), target = '/mcp', method = 'POST' } = {}) {
  const { protocol, hostname: host, port } = new URL(to);
  const listener = { scheme: protocol.slice(0, -1), host, port, url: new URL(to).origin, ca: fs.readFileSync(`${folder}/cert.pem`) };
  const usual = { 'Content-Type': 'application/json', Accept: 'application/json, text/event-stream' };
  return fetchFrom(listener, target, { method, body, headers: { ...usual, ...headers } });
}
const statusOf = async (...request) => (await post(...request)).status;

test('a request needs a token that the daemon knows', async () => {
  assert.match(url, /^http:\/\/127\.0\.0\.1:\d+\/mcp$/);
  for (const headers of [{}, bearer('wrong'), { Authorization: `Basic ${token}` }]) {
    const response = await post(headers);
    assert.deepEqual([response.status, response.headers['www-authenticate']], [401, 'Bearer']);
  }
  assert.equal(await statusOf(bearer()), 200);
});

test('a strange Host or Origin is refused, even with a token', async () => {
  assert.equal(await statusOf({ ...bearer(), Host: 'evil.example' }), 403);
  assert.equal(await statusOf({ ...bearer(), Origin: 'http://evil.example' }), 403);
  assert.equal(await statusOf({ ...bearer(), Origin: 'http://localhost:1' }), 403);
  const allowed = await post({ ...bearer(), Host: 'mcp.example', Origin: 'https://app.example' });
  assert.deepEqual([allowed.status, allowed.headers['access-control-allow-origin']], [200, 'https://app.example']);
  assert.equal(await statusOf({ Origin: 'https://app.example' }, { method: 'OPTIONS', body: '' }), 204);
});

test('malformed requests get an answer', async () => {
  assert.equal(await statusOf(bearer(), { body: '{' }), 400);
  assert.equal(await statusOf(bearer(), { body: JSON.stringify(call(1, 'tools/list')) }), 400);
  assert.equal(await statusOf(bearer(), { target: '/' }), 404);
  assert.equal(await statusOf({ ...bearer(), 'Content-Type': 'text/plain' }), 415);
});

for (const revision of revisions) {
  test(`a scoped token has only its own tools and resources, ${revision}`, async (t) => {
    await owner.ask('set', { path: 'site', value: { open: [1], closed: 2 } });
    const clerk = await overHttp(t, revision, url, 'the-clerk');
    assert.deepEqual(await clerk.names(), ['greet_hello', 'till_fail', 'till_gross']);
    assert.equal(await clerk.says('till_gross', { net: 2 }), '3');
    assert.equal(await clerk.fails('till_fail'), 'ValueError: no change');
    for (const name of ['evaluate', 'till_unusual']) await assert.rejects(clerk.call(name), { code: -32602 });
    assert.deepEqual((await clerk.listResources()).resources.map(({ uri }) => uri), ['koine://shared/site/open']);
    assert.equal((await clerk.read('site/open')).text, '[1]');
    await assert.rejects(clerk.read('site/closed'), /may not read/);
  });

  test(`changes reach a subscriber, and cancelling reaches the script, ${revision}`, async (t) => {
    const agent = await overHttp(t, revision, url, token);
    await agent.watch('koine://shared/news');
    // A session's stream of notices opens beside its requests.
    let edition = 0;
    await eventually(async () => (await owner.ask('set', { path: 'news', value: `${revision} ${edition++}` }), agent.heard.length > 0));
    assert.equal((await agent.hear('resources/updated')).uri, 'koine://shared/news');
    await owner.ask('module.reload', { name: 'greet' });
    await agent.hear('tools/list_changed');

    const stop = new AbortController();
    await assert.rejects(agent.evaluate('ruby', 'puts "asleep"; sleep', { signal: stop.signal, onprogress: () => stop.abort() }));
    assert.equal(await agent.eval('ruby', '6 * 7'), '42');
  });
}

test('a token that may not subscribe hears of a reload too, and never calls with old parameters', async (t) => {
  const agent = await overHttp(t, current, url, (await owner.ask('token.issue', { role: 'caller', user: 'cy', ttl_ms: 3_600_000 })).token);
  await agent.watch();
  assert.equal(await agent.says('sums_less', { a: 5, b: 3 }), '2');
  fs.writeFileSync(`${folder}/more/sums.js`, 'function less(b, a) { return a - b }');
  await owner.ask('module.reload', { name: 'sums' });
  assert.equal(await agent.says('sums_less', { a: 5, b: 3 }), '2');
  await agent.hear('tools/list_changed');
});

test('with no sessions a workspace lasts for its token alone, until that is revoked', async (t) => {
  const [ann, bob] = [await issue('ann'), await issue('bob')];
  const first = await overHttp(t, current, url, ann.token);
  assert.deepEqual(await first.names(), ['evaluate', 'read_file', 'write_file', 'list_files', 'greet_hello']);
  await first.eval('python', 'mine = shared.greet.hello("Ann")');
  await first.close();
  const again = await overHttp(t, current, url, ann.token);
  assert.equal(await again.eval('python', 'mine'), "'Hello, Ann!'");
  assert.equal(await again.says('greet_hello', { name: 'Ann' }), 'Hello, Ann!');
  assert.deepEqual((await again.listResources()).resources.map(({ uri }) => uri), ['koine://shared/users/ann']);
  await again.fails('read_file', { path: `${folder}/token` });
  const other = await overHttp(t, current, url, bob.token);
  assert.match(await other.fails('evaluate', { language: 'python', code: 'mine' }), /NameError/);

  const subscription = await again.listen({ toolsListChanged: true, resourceSubscriptions: ['koine://shared/users/ann', 'koine://shared/users/bob'] });
  assert.deepEqual(subscription.honoredFilter.resourceSubscriptions, ['koine://shared/users/ann']);
  await owner.ask('token.revoke', { id: ann.id });
  await subscription.closed;
  assert.equal(await statusOf(bearer(ann.token)), 401);
});

test('a session has a workspace of its own, which no other token reaches and which ends with it', async (t) => {
  const [one, two] = [await overHttp(t, earlier, url, token), await overHttp(t, earlier, url, token)];
  const pid = await one.eval('js', 'process.pid');
  assert.notEqual(await two.eval('js', 'process.pid'), pid);
  const ping = [{ 'Mcp-Session-Id': one.transport.sessionId }, { body: JSON.stringify(call(9, 'ping')) }];
  assert.equal(await statusOf({ ...bearer('the-clerk'), ...ping[0] }, ping[1]), 404);
  assert.equal(await statusOf({ ...bearer(), ...ping[0] }, ping[1]), 200);
  await one.transport.terminateSession();
  await eventually(() => !isRunning(pid));
  assert.equal(await statusOf({ ...bearer(), ...ping[0] }, ping[1]), 404);
});

test("a token's oldest unused session makes room for a new one", async () => {
  const headers = bearer((await issue('many')).token);
  const ids = [];
  while (ids.length < 65) ids.push((await post(headers)).headers['mcp-session-id']);
  const ping = (id) => statusOf({ ...headers, 'Mcp-Session-Id': id }, { body: JSON.stringify(call(9, 'ping')) });
  assert.deepEqual([await ping(ids[0]), await ping(ids[1])], [404, 200]);
});

test('an idle workspace ends, and the next call says so', async (t) => {
  const server = await listening(t, folder, ['-c', address, '--idle', '0.3']);
  const agent = await overHttp(t, current, server.url, token);
  const pid = await eventually(async () => Number((await agent.evaluate('js', 'process.pid')).content[0].text));
  await eventually(() => !isRunning(pid));
  assert.match(await agent.fails('list_files'), /next call starts a new one/);
});

test('before a Unix socket only the one token gets in, here over TLS, and workspaces end at exit', async (t) => {
  const server = await listening(t, folder, ['-c', 'unix:own.sock', '--listen', 'https:127.0.0.1:0', ...tlsFlags], { KOINE_TOKEN: token });
  assert.equal(await statusOf(bearer('the-clerk'), { to: server.url }), 401);
  const session = { ...bearer(), 'Mcp-Session-Id': (await post(bearer(), { to: server.url })).headers['mcp-session-id'] };
  const body = JSON.stringify(call(2, 'tools/call', { name: 'evaluate', arguments: { language: 'js', code: 'process.pid' } }));
  const [, pid] = /"text":"(\d+)"/.exec((await post(session, { to: server.url, body })).text);
  server.child.kill();
  assert.deepEqual([await server.ended, server.printed], [0, '']);
  await eventually(() => !isRunning(pid));
});

test('plain HTTP stays on loopback', async (t) => {
  const server = start(t, folder, ['-c', address, '--listen', '0.0.0.0:0']);
  assert.equal(await server.ended, 2);
  assert.match(server.log, /--allow-plaintext/);
});

test("a private daemon checks its configuration's tokens too", async (t) => {
  const server = await listening(t, folder, ['--config', 'koine.toml', '--modules', modules], { KOINE_TOKEN: 'chosen' });
  assert.deepEqual(await (await overHttp(t, current, server.url, 'the-clerk')).names(), ['greet_hello', 'till_fail', 'till_gross']);
  assert((await (await overHttp(t, current, server.url, 'chosen')).names()).includes('evaluate'));
  assert.equal(await statusOf(bearer(), { to: server.url }), 401);
});
