// A scoped token does what is listed, and there is no way round.
import assert from 'node:assert/strict';
import { after, beforeEach, test } from 'node:test';

import { bearer, call, Daemon, listenOn, makeFolder } from './support.mjs';

const config = `
[[token]]
name = "ui"
token-file = "ui.token"
methods = ["get", "has", "keys", "observe", "set", "delete", "patch", "call", "subscribe", "emit"]
read = ["app", "tools", "queue.0", ["odd.key"]]
write = ["app.form", "app.mixed", "queue.0", "tools.spare"]
call = ["tools.open", "tools.spare"]
subscribe = ["build"]
emit = ["ui"]

[[token]]
name = "viewer"
token-file = "viewer.token"
methods = ["get"]
read = [""]
`;
const folder = makeFolder({ 'koine.toml': config, 'ui.token': 'ui-secret', 'viewer.token': 'viewer-secret' });
const daemon = await Daemon.start({ after }, [...listenOn('tcp', 'http'), '--config', 'koine.toml'], { folder });
const { owner } = daemon;
const ui = await daemon.connect('tcp', 'ui-secret');

await owner.run('python', `
class Account:
    password = "hidden"
def greet(name): return f"{name}, from {koine.caller['name']}"
def fail():
    try: {}["hidden"]
    except KeyError as cause: raise ValueError("not today") from cause
shared["tools"] = {"open": {"greet": greet, "fail": fail, "account": Account, "wrap": lambda: [{"a": greet}]}, "closed": greet}
`);
await owner.run('js', 'shared.tools.open.later = async () => 5');
await owner.run('ruby', 'shared["tools"]["open"]["twice"] = ->(n) { 2 * n }');

beforeEach(() => owner.run('python', `
shared["app"] = {"title": "Board", "form": {"name": "a", "tags": []}, "mixed": {"account": Account()}}
shared["application"] = shared["secret"] = "hidden"
shared["queue"] = ["mine", "hidden"]
shared["odd.key"] = 1
`));

async function denied(method, params, client = ui) {
  const error = await client.refused(method, params);
  assert.equal(error.code, -32006, `${method} ${JSON.stringify(params)}: ${error.message}`);
  assert.doesNotMatch(JSON.stringify(error), /hidden/);
}

test('it reads, writes and calls what is listed', async () => {
  assert.equal(await ui.ask('get', { path: 'app.title' }), 'Board');
  assert.equal(await ui.ask('get', { path: ['odd.key'] }), 1);
  assert.deepEqual(await ui.ask('keys', { path: 'app' }), ['title', 'form', 'mixed']);
  await ui.ask('set', { path: 'app.form.address.city', value: 'Oslo' });
  await ui.ask('patch', { path: 'app', patch: [{ op: 'copy', from: '/title', path: '/form/tags/-' }] });
  assert.deepEqual([await ui.ask('delete', { path: 'app.form.name' }), await ui.ask('has', { path: 'app.form.name' })], [true, false]);
  assert.deepEqual(await ui.ask('get', { path: 'app.form' }), { tags: ['Board'], address: { city: 'Oslo' } });
  assert.equal((await ui.refused('get', { path: 'app.absent' })).code, -32004);
  assert.equal(await ui.ask('call', { path: 'tools.open.greet', args: ['Hi'] }), 'Hi, from ui');
  assert.equal(await ui.ask('call', { path: 'tools.open.later' }), 5);
  assert.equal(await ui.ask('call', { path: 'tools.open.twice', args: [4] }), 8);
});

test('no other method, and no other token on the same connection', async () => {
  const methods = ['evaluate', 'require', 'complete', 'construct', 'iterate', 'release', 'status', 'rpc.discover', 'workspace.list', 'workspace.close'];
  for (const method of methods) await denied(method, {});
  await denied('auth', { token: 'viewer-secret' });
  await denied('set', { path: 'app.form.name', value: 1 }, await daemon.connect('tcp', 'viewer-secret'));
});

test('no other path, and no hint of what exists there', async () => {
  const paths = [undefined, '', [], 'secret', 'absent', 'application', 'App', 'odd.key', ['app.title'], 'queue', 'queue.1', ['queue', -1], 'queue.00'];
  for (const path of paths) {
    for (const method of ['get', 'has', 'keys', 'observe', 'delete', 'call']) await denied(method, { path });
  }
  for (const path of ['app', 'app.title', 'tools.open.greet']) await denied('set', { path, value: 1 });
  await denied('call', { path: 'tools.closed', args: ['x'] });
});

test('no workspace, language, handle, callback, output or longer deadline', async () => {
  const target = await owner.ask('get', { as: 'ref' });
  const extras = [{ workspace: 'w' }, { language: 'python' }, { target }, { as: 'ref' }, { as: 'repr' }, { output: 'capture' }, { timeout_ms: 0 }, { timeout_ms: 60_001 }];
  for (const extra of extras) await denied('get', { path: 'app.form', ...extra });
  await denied('cancel', { workspace: 'w' });
  await denied('set', { path: 'app.form.name', value: [{ $k: 'callback', id: 1 }] });
  assert.equal((await ui.refused('set', { path: 'app.form.name', value: target })).code, -32004);
  assert.deepEqual(await owner.ask('workspace.list'), []);
});

test("no path leads into a script's object", async () => {
  const reflections = {
    'tools.open.greet': ['__globals__', '__globals__.__builtins__.eval', '__call__', 'absent'],
    'tools.open.later': ['constructor', 'constructor.constructor', '__proto__', 'call'],
    'tools.open.twice': ['binding', 'binding.eval', 'send', 'instance_eval'],
  };
  for (const [start, ways] of Object.entries(reflections)) {
    for (const way of ways) {
      for (const method of ['get', 'has', 'keys', 'call', 'observe']) await denied(method, { path: `${start}.${way}` });
    }
  }
  const path = 'app.mixed.account.password';
  for (const method of ['get', 'has', 'delete', 'observe']) await denied(method, { path });
  await denied('keys', { path: 'app.mixed.account' });
  await denied('set', { path, value: 'mine' });
  await denied('patch', { patch: [{ op: 'copy', from: '/app/mixed/account/password', path: '/app/form/name' }] });
  assert.equal(await owner.ask('get', { path }), 'hidden');
  for (const member of ['constructor', '__class__', 'clear']) {
    assert.equal((await ui.refused('call', { path: `tools.open.${member}` })).code, -32004);
  }
});

test('no result holds a handle', async () => {
  const before = (await owner.ask('status')).handles;
  for (const path of ['app', 'app.mixed.account', 'tools.closed']) for (const method of ['get', 'observe']) await denied(method, { path });
  for (const name of ['account', 'wrap']) await denied('call', { path: `tools.open.${name}` });
  await denied('call', { path: 'tools.open.later', await: false });
  assert.equal((await owner.ask('status')).handles, before);
});

test('a patch stays inside, in every step', async () => {
  const steps = [
    { op: 'copy', from: '/secret', path: '/app/form/name' },
    { op: 'copy', from: '', path: '/app/form/name' },
    { op: 'move', from: '/app/title', path: '/app/form/name' },
    { op: 'move', from: '/app/form/name', path: '/app/title' },
    { op: 'test', path: '/secret', value: 'guess' },
    { op: 'replace', path: '/app', value: {} },
    { op: 'add', path: '/app~1form', value: 1 },
    { op: 'copy', from: '/tools/closed', path: '/tools/spare' },
    { op: 'remove', path: '/queue/0' },
    { op: 'add', path: '/queue/0', value: 1 },
  ];
  for (const step of steps) await denied('patch', { patch: [{ op: 'replace', path: '/app/form/name', value: 'b' }, step] });
  await denied('delete', { path: 'queue.0' });
  const honest = { op: 'replace', path: '/app/form/name', value: 'b' };
  const tagged = { $k: 'map', ...honest, value: [['op', 'remove'], ['path', '/secret']] };
  for (const step of [tagged, { ...honest, path: { $k: 'result', of: 1 } }]) await ui.refused('patch', { patch: [step] });
  ui.channel.send('{"jsonrpc":"2.0","id":"twice","method":"patch","params":{"patch":[{"op":"remove","path":"/app/form/name","path":"/secret"}]}}');
  assert((await ui.reply('twice')).error);
  assert.deepEqual([await owner.ask('get', { path: 'app.form.name' }), await owner.ask('has', { path: 'secret' })], ['a', true]);
  await ui.ask('patch', { patch: [{ op: 'replace', path: '/queue/0', value: 'new' }] });
});

test('a batch gives no more than its members, and earlier results steer nothing', async () => {
  await ui.ask('set', { path: 'app.form', value: { way: 'secret', steps: [{ op: 'remove', path: '/secret' }] } });
  const result = (of) => ({ $k: 'result', of });
  ui.write([
    call(1, 'get', { path: 'app.form.way' }),
    call(2, 'get', { path: result(1) }),
    call(3, 'get', { path: [result(1)] }),
    call(4, 'get', { path: 'app.form.steps' }),
    call(5, 'patch', { patch: result(4) }),
    call(6, 'get', { path: 'tools.closed' }),
    call(7, 'call', { target: result(6), args: ['x'] }),
    call(8, 'set', { path: 'tools.spare', value: result(6) }),
    call(undefined, 'delete', { path: 'secret' }),
  ]);
  const codes = (await ui.take(Array.isArray)).map((reply) => reply.error?.code ?? 0);
  assert.deepEqual(codes, [0, -32006, -32006, 0, -32006, -32006, -32006, -32004]);
  assert(await owner.ask('has', { path: 'secret' }));
});

test('an observer sees its own part, and nothing of an object that comes there', async () => {
  const watcher = await daemon.connect('http', 'ui-secret');
  await watcher.ask('observe', { path: 'app.form' });
  await watcher.ask('observe', { path: 'app.form.owner.password' });
  await owner.run('python', `
account = shared["app"]["form"]["owner"] = Account()
account.password = "still hidden"
shared["app"] = {"title": "hidden", "form": {"name": "last"}}
`);
  await watcher.take((message) => JSON.stringify(message).includes('last'));
  await watcher.ask('get', { path: 'app.form' });
  assert(watcher.messages.some((message) => message.params.patch[0].path === '/owner'));
  assert.doesNotMatch(JSON.stringify(watcher.messages), /hidden|"ref"/);
});

test('only listed events, and no handle in them', async () => {
  for (const name of ['*', 'koine.disconnect', 'builder', 'ui']) await denied('subscribe', { name });
  for (const name of ['build.done', 'koine.disconnect']) await denied('emit', { name });
  await ui.ask('subscribe', { name: 'build' });
  await owner.ask('subscribe', { name: 'ui' });
  await owner.run('python', 'koine.emit("build.done", {"by": Account(), "number": 7})');
  assert.deepEqual((await ui.incoming('event')).payload, { by: null, number: 7 });
  await ui.ask('emit', { name: 'ui.clicked', payload: 1 });
  assert.equal((await owner.incoming('event')).name, 'ui.clicked');
});

test('an error keeps its type and message, and loses its stack and cause', async () => {
  const { data } = await ui.refused('call', { path: 'tools.open.fail' });
  assert.deepEqual(data, { language: 'python', type: 'ValueError', message: 'not today', stack: [] });
  assert((await owner.refused('call', { path: 'tools.open.fail' })).data.stack.length > 0);
});

test('the same holds over HTTP', async () => {
  const as = bearer('ui-secret');
  const title = call(1, 'get', { path: 'app.title' });
  assert.equal((await daemon.post(title, as)).result, 'Board');
  assert.equal((await daemon.post(call(1, 'get', { path: 'secret' }), as)).error.code, -32006);
  assert.equal((await daemon.post(title, { ...as, 'Koine-Workspace': 'w' })).error.code, -32006);
  assert.equal((await daemon.fetch('/metrics', { headers: as })).status, 403);
  await denied('get', { path: 'secret' }, await daemon.stranger('http', { headers: as }));
  const named = await daemon.connect('http', 'ui-secret', { headers: { 'Koine-Workspace': 'w' } });
  await denied('get', { path: 'app.title' }, named);
  await denied('unsubscribe', { subscription: 'any' }, named);
});
