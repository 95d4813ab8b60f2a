// Roles, and the tokens that are issued for them.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { after, test } from 'node:test';

import { bearer, call, Daemon, eventually, listenOn, makeCertificate, makeFolder, pythonOnly, runKoined, tlsFlags } from './support.mjs';

const config = `
modules = ["modules"]

[[role]]
name = "member"
methods = ["get", "set", "call", "subscribe"]
read = ["board", "users.{user}"]
write = ["users.{user}.drafts"]
call = ["app"]
subscribe = ["{user}"]

[[role]]
name = "trial"
methods = ["get"]
read = ["board"]
max-requests-per-second = 1
`;
const app = `
import time
shared["board"] = 1
def who(): return koine.caller
def spin():
    while True: time.sleep(0.01)
def sign_out(): return koine.revoke_tokens(koine.caller.user)
`;
const files = { 'koine.toml': config, 'modules/app.py': app };
const flags = [...listenOn('tcp', 'tls', 'http'), ...tlsFlags, '--config', 'koine.toml'];
const daemon = await Daemon.start({ after }, flags, { folder: makeCertificate(makeFolder(files)) });
const { owner } = daemon;
const hour = 3_600_000;
const issue = (user, more) => owner.ask('token.issue', { role: 'member', user, ttl_ms: hour, ...more });
const signIn = async (user, more) => daemon.connect('tcp', (await issue(user, more)).token);
const isRefused = async (token, at = daemon) => (await at.post(call(1, 'ping'), bearer(token))).status === 401;

test('{user} is one whole key, whatever it holds', async () => {
  const names = ['ann', 'ann.drafts', '{user}', '*', '0', 'Åse/ü "x"'];
  for (const user of names) {
    const client = await signIn(user);
    await client.ask('set', { path: ['users', user, 'drafts'], value: user });
    assert.deepEqual(await client.ask('get', { path: ['users', user] }), { drafts: user });
    for (const other of [[], ...names.filter((name) => name !== user).map((name) => [name])]) {
      assert.equal((await client.refused('get', { path: ['users', ...other] })).code, -32006);
    }
    assert.equal((await client.refused('set', { path: ['users', user, 'is_admin'], value: true })).code, -32006);
    assert.equal((await client.refused('subscribe', { name: '*' })).code, -32006);
    const { id, ...caller } = await client.ask('call', { path: 'app.who' });
    assert.deepEqual([typeof id, caller], ['number', { name: 'member', user, role: 'member' }]);
  }
  const { user, role } = await owner.ask('call', { path: 'app.who' });
  assert.deepEqual([user, role], [null, null]);
});

test('the list has no secret, and only the main token manages tokens', async () => {
  const { token, id, expires } = await issue('listed');
  assert.equal(expires.$k, 'time');
  assert.deepEqual(await owner.ask('token.list', { user: 'listed' }), [{ id, role: 'member', user: 'listed', expires }]);
  assert.doesNotMatch(JSON.stringify(await owner.ask('token.list')) + daemon.log, new RegExp(token));
  assert(await isRefused(id));
  const client = await daemon.connect('tcp', token);
  assert.equal((await client.refused('token.issue', { role: 'member', user: 'bo', ttl_ms: hour })).code, -32006);
  assert.equal((await client.refused('token.revoke', { id })).code, -32006);
  assert.equal((await client.refused('token.list')).code, -32006);
  assert.equal((await client.refused('auth', { token: (await issue('other')).token })).code, -32006);
});

test('bad requests name their cause', async () => {
  for (const [wrong, cause] of [[{ role: 'boss' }, /no \[\[role\]\] named "boss"/], [{ user: '' }, /user must be/], [{ ttl_ms: 0 }, /ttl_ms/], [{ ttl_ms: 2 ** 52 }, /ttl_ms/]]) {
    assert.match((await owner.refused('token.issue', { role: 'member', user: 'x', ttl_ms: hour, ...wrong })).message, cause);
  }
  for (const params of [{}, { id: 'a', user: 'b' }]) assert.equal((await owner.refused('token.revoke', params)).code, -32602);
  assert.deepEqual([await owner.ask('token.revoke', { id: 'none' }), await owner.ask('token.revoke', { user: 'nobody' })], [0, 0]);
  const failure = await owner.refused('evaluate', { language: 'python', code: 'koine.issue_token("member", 7, 1000)' });
  assert.match(failure.message, /a string as the user/);
});

test('a revocation closes every transport, stops what runs, and spares other tokens', async () => {
  const [{ token, id }, spared] = [await issue('leaver'), await signIn('leaver')];
  const clients = [await daemon.connect('tcp', token), await daemon.connect('tls', token), await daemon.connect('http', token)];
  clients.push(await daemon.stranger('http', { headers: bearer(token) }));
  const closing = once(clients[2].channel.socket, 'close');
  clients[0].write(call(undefined, 'call', { path: 'app.spin' }));
  for (const client of clients.slice(1)) client.send('call', { path: 'app.spin' });
  const departed = await daemon.connect('tcp', token);
  departed.write(call(undefined, 'call', { path: 'app.spin' }));
  const post = daemon.post(call(1, 'call', { path: 'app.spin' }), bearer(token));
  await eventually(async () => (await daemon.running()) === 6);
  const connections = async () => (await owner.ask('status')).connections;
  const before = await connections();
  departed.channel.socket.resetAndDestroy();
  await eventually(async () => (await connections()) < before);
  assert.equal(await owner.ask('token.revoke', { id }), 1);
  for (const client of clients) await client.untilClosed();
  assert.deepEqual([(await post).status, (await closing)[0]], [401, 1008]);
  await eventually(async () => (await daemon.running()) === 0);
  assert(await isRefused(token));
  assert.equal(await spared.ask('get', { path: 'board' }), 1);
});

test('a function that signs its caller out is answered first', async () => {
  const [client, elsewhere] = [await signIn('polite'), await signIn('polite')];
  assert.equal(await client.ask('call', { path: 'app.sign_out' }), 2);
  await client.untilClosed();
  await elsewhere.untilClosed();
});

test('expiry closes an idle connection', async () => {
  let ttl_ms = 100;
  const { client, token } = await eventually(async () => {
    const { token } = await issue('brief', { ttl_ms: (ttl_ms *= 2) });
    return daemon.connect('http', token).then((client) => ({ client, token }), () => undefined);
  });
  await client.untilClosed();
  assert(await isRefused(token));
  await eventually(async () => (await owner.ask('token.list', { user: 'brief' })).length === 0);
});

test('scripts issue and revoke in every language, here and in an isolated workspace', async () => {
  const { workspace } = await owner.ask('workspace.open');
  const forms = [
    ['js', 'koine.issue_token("member", "scripted", 3.6e6).token'],
    ['js', 'koine.issue_token("member", "scripted", {ttl_ms: 3.6e6}).token'],
    ['python', 'koine.issue_token("member", user="scripted", ttl_ms=3_600_000)["token"]'],
    ['ruby', 'koine.issue_token("member", "scripted", ttl_ms: 3_600_000)["token"]'],
  ];
  for (const where of [{}, { workspace }]) {
    for (const [language, code] of forms) {
      const token = await owner.eval(language, code, where);
      assert(!(await isRefused(token)));
      assert.equal(await owner.eval(language, 'koine.revoke_tokens("scripted")', where), 1);
      assert(await isRefused(token));
    }
  }
});

test('a rate is shared by all the tokens of a user, and by no other user', async () => {
  const clients = [await signIn('hasty', { role: 'trial' }), await signIn('hasty', { role: 'trial' })];
  const other = await signIn('calm', { role: 'trial' });
  await eventually(async () => {
    const replies = [];
    for (const client of clients) replies.push(await client.reply(client.send('get', { path: 'board' })));
    return replies[0].result === 1 && /max-requests-per-second/.test(replies[1].error?.message) && replies[1].error.code === -32005;
  });
  assert.equal(await other.ask('get', { path: 'board' }), 1);
  assert.equal(await clients[1].ask('cancel', { id: 99 }), false);
});

test('tokens and revocations survive a kill, as digests, while their role does', async (t) => {
  const folder = makeFolder(files);
  const start = () => Daemon.start(t, [...listenOn('http'), ...pythonOnly, '--config', 'koine.toml', '--state-file', 'state.db'], { folder });
  const first = await start();
  const issued = [];
  for (const [user, role] of [['kept', 'member'], ['revoked', 'member'], ['roleless', 'trial']]) {
    issued.push(await first.owner.ask('token.issue', { role, user, ttl_ms: hour }));
  }
  await first.owner.ask('token.revoke', { user: 'revoked' });
  await first.kill();
  for (const name of fs.readdirSync(folder).filter((name) => name.startsWith('state.db'))) {
    assert(!fs.readFileSync(path.join(folder, name)).includes(issued[0].token));
  }
  fs.writeFileSync(path.join(folder, 'koine.toml'), config.replace('"trial"', '"guest"'));
  const second = await start();
  assert.deepEqual(await Promise.all(issued.map(({ token }) => isRefused(token, second))), [false, true, true]);
  assert.deepEqual(await second.owner.ask('token.list'), [{ id: issued[0].id, role: 'member', user: 'kept', expires: issued[0].expires }]);
});

test('the configuration refuses a misplaced {user} and a malformed route', () => {
  for (const [table, cause] of [
    ['[[role]]\nread = ["users.id-{user}"]', /one whole key/],
    ['[[role]]\nemit = [["{user}.x"]]', /one whole key/],
    ['[[token]]\ntoken-file = "token"\nread = ["users.{user}"]', /only in a \[\[role\]\]/],
    ['[[role]]\nroutes = ["/report"]', /a method in capitals/],
  ]) {
    const { status, stderr } = runKoined(makeFolder({ 'koine.toml': `${table}\nname = "a"\nmethods = ["get"]\n` }), ['--config', 'koine.toml', '--check-config']);
    assert.notEqual(status, 0);
    assert.match(stderr, cause);
  }
});
