// The command itself: its options, its private daemon, and its end.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';

import { Daemon, eventually, makeFolder } from '../net/support.mjs';
import { current, earlier, isRunning, modules, overStdio, start } from './support.mjs';

const config = `
[template.guest.sandbox]

[[token]]
name = "clerk"
token-file = "clerk.token"
methods = ["call"]
call = ["greet"]
`;
const folder = makeFolder({ 'koine.toml': config, 'clerk.token': '\ufeffthe-clerk\r\n' });

/** Evaluates with no client library, and gives the answer's text. */
async function evaluate(server, code) {
  const params = { name: 'evaluate', arguments: { language: 'python', code } };
  server.child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params })}\n`);
  await eventually(() => /"id":1\}\n/.test(server.printed));
  const messages = server.printed.trimEnd().split('\n').map((line) => JSON.parse(line));
  assert(messages.every((message) => message.jsonrpc === '2.0'));
  return messages.at(-1).result.content.at(-1).text;
}

test('bad options are refused with their cause', async (t) => {
  for (const [words, status, cause] of [
    ['--lisen 0', 2, /--lisen/],
    ['--listen 0', 2, /needs a token/],
    ['--listen here', 2, /--listen takes/],
    ['--listen https:127.0.0.1:0', 2, /--tls-cert/],
    ['--idle soon', 2, /--idle takes a number/],
    ['--token-file none', 2, /cannot read none/],
    ['--connect unix:none.sock --modules m', 2, /does not go with/],
    ['--connect unix:none.sock', 69, /cannot connect to unix:none.sock/],
    ['--config none.toml', 69, /none\.toml.*did not start/s],
  ]) {
    const server = start(t, folder, words.split(' '));
    assert.deepEqual([await server.ended, server.printed], [status, ''], words);
    assert.match(server.log, cause);
  }
});

test('with no daemon it starts one, prints only protocol, and leaves nothing behind', async (t) => {
  const TMPDIR = makeFolder();
  const server = start(t, folder, ['--modules', modules], { TMPDIR });
  server.child.stdin.write('not JSON\n[]\n');
  const pid = await evaluate(server, 'import os; os.system("echo from a child"); shared.till.gross(1); os.getpid()');
  server.child.stdin.end();
  assert.equal(await server.ended, 0);
  await eventually(() => !isRunning(pid));
  assert.deepEqual(fs.readdirSync(TMPDIR), ['token']);
  assert.match(server.log, /^koine mcp: skipped a line that is no JSON-RPC message$/m);
});

test('a private daemon does not outlive a killed command', async (t) => {
  const server = start(t, folder, ['--engines', 'python'], { TMPDIR: makeFolder() });
  const pid = await evaluate(server, 'import os; os.getpid()');
  server.child.kill('SIGKILL');
  await eventually(() => !isRunning(pid));
});

test('--template gives a sandbox, whose files the tools reach and no others', async (t) => {
  const agent = await overStdio(t, current, folder, ['--config', 'koine.toml', '--template', 'guest', '--engines', 'python,ruby']);
  await agent.says('write_file', { path: 'note', content: 'inside' });
  assert.equal(await agent.eval('python', 'open("note").read()'), "'inside'");
  assert(!fs.existsSync(`${folder}/note`));
  assert.match(await agent.fails('evaluate', { language: 'ruby', code: `File.read('${folder}/token')` }), /ENOENT|EACCES/);
  await agent.fails('read_file', { path: `${folder}/token` });
});

test("a configuration's token has its own rights on a private daemon", async (t) => {
  const agent = await overStdio(t, earlier, folder, ['--config', 'koine.toml', '--modules', modules, '--token-file', 'clerk.token']);
  assert.deepEqual(await agent.names(), ['greet_hello']);
});

test("the user's own daemon: a sandbox, time limits, and a restart", async (t) => {
  const flags = ['--listen', 'unix:koine.sock', '--config', 'koine.toml', '--engines', 'python'];
  const daemon = await Daemon.start(t, flags, { folder });
  const scoped = start(t, folder, ['--token-file', 'clerk.token']);
  assert.equal(await scoped.ended, 2);
  assert.match(scoped.log, /only the daemon's main token/);

  const hasty = await overStdio(t, earlier, folder, ['--timeout', '0.05'], { KOINE_TEMPLATE: 'guest' });
  assert.equal(await hasty.says('list_files'), '{"files":[]}');
  assert.match(await hasty.fails('evaluate', { language: 'python', code: 'while True: pass' }), /50 ms/);

  const agent = await overStdio(t, earlier, folder, []);
  await agent.eval('python', 'x = 1');
  await daemon.kill();
  assert.match(await agent.fails('evaluate', { language: 'python', code: 'x' }), /cannot connect|connection ended/);
  await Daemon.start(t, flags, { folder });
  await agent.hear('tools/list_changed');
  await agent.evaluate('python', '0');
  assert.equal(await agent.eval('python', '"x" in globals()'), 'False');
});
