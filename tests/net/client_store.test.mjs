// The JavaScript client's mirror as a store, and its renewal of tokens.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import { connect, NotAllowed } from '../../clients/js/src/web.js';
import { Daemon, eventually, listenOn, makeFolder, pythonOnly } from './support.mjs';

const config = '[[role]]\nname = "member"\nmethods = ["observe", "get"]\nread = ["board"]\n';

async function start(t, more = '') {
  const flags = ['--config', 'koine.toml', ...listenOn('http'), ...pythonOnly];
  const daemon = await Daemon.start(t, flags, { folder: makeFolder({ 'koine.toml': config + more }) });
  const set = (value) => daemon.owner.ask('set', { path: 'board.n', value });
  const issue = async () => (await daemon.owner.ask('token.issue', { role: 'member', user: 'a', ttl_ms: 600_000 })).token;
  const revoke = () => daemon.owner.ask('token.revoke', { user: 'a' });
  const open = async (token) => {
    const koine = await connect(daemon.listener('http').url, { token });
    t.after(() => koine.close());
    return koine;
  };
  await set(1);
  return { set, issue, revoke, open };
}

test('a mirror is a store', async (t) => {
  const { set, issue, open } = await start(t);
  const koine = await open(await issue());
  const { subscribe, getSnapshot } = await koine.mirror('board');
  const heard = [];
  const unsubscribe = subscribe((board) => heard.push(board.n));
  assert.deepEqual(heard, [1]);
  assert.equal(getSnapshot(), getSnapshot());
  await set(2);
  await eventually(() => heard.length === 2);
  unsubscribe();
  await set(3);
  await eventually(() => getSnapshot().n === 3);
  assert.deepEqual(heard, [1, 2]);
});

test('a token function is asked again once its token has ended, until it gives up', async (t) => {
  const { set, issue, revoke, open } = await start(t);
  const offline = () => Promise.reject(new Error('offline'));
  const answers = [issue, offline, issue, () => Promise.reject(new NotAllowed('signed out'))];
  const mirror = await (await open(() => answers.shift()())).mirror('board');
  let told = 0;
  mirror.subscribe(() => told++);
  await revoke();
  await set(2);
  await eventually(() => mirror.getSnapshot().n === 2 && mirror.live && answers.length === 1);
  await revoke();
  await eventually(() => told === 3);
  assert.throws(mirror.getSnapshot, /signed out/);
});

test('a new token that is refused is not asked for over and over', async (t) => {
  const { open } = await start(t);
  let asked = 0;
  await assert.rejects(open(() => `wrong ${++asked}`), NotAllowed);
  assert.equal(asked, 1);
});

test('mirrors that resume together wait for the rate limit', async (t) => {
  const { set, issue, revoke, open } = await start(t, 'max-requests-per-second = 10');
  const koine = await open(issue);
  const mirrors = [];
  while (mirrors.length < 14) mirrors.push(await eventually(() => koine.mirror('board').catch(() => undefined)));
  await revoke();
  await set(2);
  await eventually(() => mirrors.every((mirror) => mirror.value.n === 2));
});
