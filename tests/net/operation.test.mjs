// Logs, health, metrics and the load balancer.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';

import { bearer, call, Daemon, eventually, listenOn, makeFolder, pythonOnly, startProxy } from './support.mjs';
import { fetchFrom } from './transports.mjs';

const web = [...listenOn('http'), ...pythonOnly];

test('a JSON log says which request each line belongs to', async (t) => {
  const daemon = await Daemon.start(t, [...web, '--log-format', 'json', '--log-level', 'debug']);
  await daemon.post(call('r"7', 'evaluate', { language: 'python', code: 'print("{} %v \\"quoted\\"")\n1 / 0', workspace: 'a\nb' }));
  await eventually(() => /-32000.*\n/.test(daemon.log));
  const records = daemon.log.trim().split('\n').map((line) => JSON.parse(line));
  assert(records.every((record) => Date.parse(record.time) > 0 && record.level && record.message));
  const [printed, answered] = records.filter((record) => record.request === 'r"7');
  assert.deepEqual([printed.message, printed.stream, printed.workspace], ['{} %v "quoted"', 'stdout', 'a\nb']);
  assert.deepEqual([answered.method, answered.code, answered.connection], ['evaluate', -32000, printed.connection]);
});

test('in a text log, printed text cannot pass for a record, and the level holds', async (t) => {
  const daemon = await Daemon.start(t, pythonOnly);
  await daemon.owner.run('python', 'import sys\nsys.stdout.write("one\\n2031-01-01T00:00:00.000Z critical forged\\n")');
  await eventually(() => daemon.log.includes('forged'));
  assert.doesNotMatch(daemon.log, /^2031|answered/m);
});

test('a log that nobody reads stops nothing, and then says how many lines it lacks', async (t) => {
  const daemon = await Daemon.start(t, [...pythonOnly, '--log-level', 'debug']);
  daemon.process.stderr.pause();
  await daemon.owner.run('python', 'for n in range(5000): print(f"line {n} " + "x" * 1000)');
  assert.equal((await daemon.owner.refused('evaluate', { language: 'python', code: 'while True: pass', timeout_ms: 50 })).code, -32001);
  daemon.process.stderr.resume();
  await eventually(() => daemon.log.includes('lines were dropped'));
  await daemon.owner.run('python', 'print("the end")');
  await eventually(() => daemon.log.includes('the end'));
  const dropped = [...daemon.log.matchAll(/warning (\d+) lines were dropped/g)].reduce((sum, match) => sum + Number(match[1]), 0);
  const kept = daemon.log.split('the end')[0].match(/stdout: line \d+ x{1000}\n| answered /g).length;
  assert.equal(kept + dropped, 5000 + 3);

  daemon.process.stderr.pause();
  await daemon.owner.run('python', 'for n in range(5000): print("x" * 1000)');
  daemon.process.kill('SIGTERM');
  assert.deepEqual(await daemon.ended, [0, null]);
});

test('metrics need the token, and count what happened', async (t) => {
  const daemon = await Daemon.start(t, web);
  assert.equal((await daemon.fetch('/metrics')).status, 401);
  await daemon.owner.eval('python', 'object()');
  for (const path of ['a', 'b']) await daemon.owner.refused('get', { path });
  const { text, headers } = await daemon.fetch('/metrics', { headers: bearer() });
  assert.match(headers['content-type'], /^text\/plain; version=0.0.4/);
  const lines = text.trim().split('\n').filter((line) => !line.startsWith('#'));
  for (const line of lines) assert.match(line, /^[a-z_]+(\{[a-z]+="[^"]*"(,[a-z]+="[^"]*")*\})? [\d.e-]+$/);
  const families = [...text.matchAll(/^# TYPE (\w+?)(?:_total)? /gm)].map((match) => match[1]);
  assert.deepEqual([...new Set(families)], families);
  const expected = [
    'koine_connections 1',
    'koine_connections_opened_total 1',
    'koine_connections_total 1',
    'koine_handles 1',
    'koine_clients_refused_total 1',
    'koine_requests_total{method="get",code="-32004"} 2',
    'koine_request_duration_seconds_bucket{le="+Inf"} 4',
    'koine_request_duration_seconds_count 4',
  ];
  assert.deepEqual(expected.filter((line) => !lines.includes(line)), []);
});

test('healthz needs no token, and fails while an engine is stuck', async (t) => {
  const daemon = await Daemon.start(t, [...web, '--give-up-ms', '100']);
  const health = async () => (await daemon.fetch('/healthz')).text;
  assert.equal(await health(), 'ok\n');
  // PyDLL keeps the GIL, and no signal ends the wait for a child.
  await daemon.owner.run('python', 'import ctypes, os\nos.mkfifo("latch")\nlibc = ctypes.PyDLL(None)');
  daemon.owner.send('evaluate', { language: 'python', code: 'libc.system(b"timeout 120 cat latch")', timeout_ms: 2000 });
  await eventually(async () => (await health()) === 'an engine is stuck: python\n');
  assert.equal((await daemon.fetch('/healthz')).status, 503);
  fs.writeFileSync(path.join(daemon.folder, 'latch'), '');
  await eventually(async () => (await health()) === 'ok\n');
});

test('healthz stays good while each engine spins within its deadline', async (t) => {
  const daemon = await Daemon.start(t, [...listenOn('http'), '--give-up-ms', '1000', '--background-ms', '1000']);
  for (const [language, code] of Object.entries({ js: 'for (;;);', python: 'while True: pass', ruby: 'loop {}' })) {
    let reply;
    daemon.post(call(1, 'evaluate', { language, code, timeout_ms: 3000 })).then((answer) => (reply = answer));
    await eventually(async () => {
      assert.equal((await daemon.fetch('/healthz')).text, 'ok\n');
      return reply;
    });
    assert.equal(reply.error.code, -32001);
  }
});

test('HAProxy spreads work, keeps a workspace on one daemon, and drops a dead one', async (t) => {
  const daemons = await Promise.all([1, 2, 3].map(() => Daemon.start(t, web)));
  const folder = makeFolder();
  const socketPath = path.join(folder, 'front.sock');
  startProxy(t, daemons, socketPath);

  const front = (target, options) => fetchFrom({ url: 'http://localhost' }, target, { socketPath, ...options });
  await eventually(() => front('/healthz').catch(() => false));
  const evaluate = async (code, workspace) => {
    const headers = { ...bearer(), ...(workspace && { 'Koine-Workspace': workspace }) };
    const { status, text } = await front('/rpc', { headers, body: JSON.stringify(call(1, 'evaluate', { language: 'python', code })) });
    return status === 200 ? JSON.parse(text).result : undefined;
  };
  const pidOf = (workspace) => evaluate('import os\nos.getpid()', workspace);
  const spread = async () => {
    const pids = new Set();
    for (let count = 0; count < 9; count++) pids.add(await pidOf());
    return pids;
  };
  assert.deepEqual(await spread(), new Set(daemons.map((daemon) => daemon.process.pid)));

  const names = Array.from({ length: 20 }, (_, index) => `tenant-${index}`);
  for (const name of names) await evaluate(`kept = "${name}"`, name);
  for (const name of names) assert.equal(await evaluate('kept', name), name);
  const homes = await Promise.all(names.map(pidOf));
  assert(new Set(homes).size > 1);

  const [dead] = daemons.splice(daemons.findIndex((daemon) => daemon.process.pid === homes[0]), 1);
  await dead.kill();
  const living = new Set(daemons.map((daemon) => daemon.process.pid));
  const hasMoved = async () => living.has(await pidOf(names[0])) && !(await spread()).has(undefined);
  // HAProxy hangs up on a request that it sent down a connection which it had kept to the dead one.
  await eventually(() => hasMoved().catch((error) => assert.equal(error.code, 'ECONNRESET')));
  assert.deepEqual(await spread(), living);
  for (const name of names.filter((_, index) => homes[index] !== homes[0])) assert.equal(await evaluate('kept', name), name);
});
