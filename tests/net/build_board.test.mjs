// The example, as its README tells: one command, two people in a real browser, a webhook, and a crash.
import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { createHmac } from 'node:crypto';
import { once } from 'node:events';
import net from 'node:net';
import path from 'node:path';
import { test } from 'node:test';

import { chromium } from 'playwright-core';

import { eventually, makeFolder, project } from './support.mjs';

async function freePort() {
  const server = net.createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

async function startDemo(t, folder, port) {
  const demo = spawn(path.join(project, 'examples/build_board/demo'), [folder, port], { stdio: ['ignore', 'pipe', 'inherit'] });
  t.after(() => demo.kill('SIGKILL'));
  let printed = '';
  demo.stdout.on('data', (bytes) => (printed += bytes));
  await eventually(() => printed.includes('Open http') || demo.exitCode !== null);
  assert.equal(demo.exitCode, null, printed);
  const passwords = Object.fromEntries([...printed.matchAll(/user (\w+), password "?([\w-]+)/g)].map((found) => found.slice(1)));
  return { demo, passwords, secret: /secret "?(\w+)/.exec(printed)[1] };
}

async function signIn(page, user, password) {
  await page.getByLabel('User').fill(user);
  await page.getByLabel('Password').fill(password);
  await page.getByRole('button', { name: 'Sign in' }).click();
}

/** Waits until the table's rows start so: the build, who started it, and its state. */
function untilRows(page, wanted) {
  const read = (rows) => rows.map((row) => [...row.cells].slice(0, 3).map((cell) => cell.textContent).join());
  return eventually(async () => String(await page.locator('tbody tr').evaluateAll(read)) === String(wanted));
}

test('the build board', async (t) => {
  const [folder, port] = [makeFolder(), await freePort()];
  const url = `http://127.0.0.1:${port}`;
  const { demo, passwords, secret } = await startDemo(t, folder, port);
  const executablePath = execFileSync('which', ['chromium'], { encoding: 'utf8' }).trim();
  const browser = await chromium.launch({ executablePath });
  t.after(() => browser.close());
  const [first, second] = [await browser.newPage(), await browser.newPage()];
  for (const page of [first, second]) {
    page.setDefaultTimeout(60_000);
    await page.goto(url);
  }
  const both = ['syntax,first,passed', 'missing,,failed'];

  await t.test('a password signs a user in', async () => {
    await signIn(first, 'first', passwords.second);
    await first.getByText('The user or the password is wrong.').waitFor();
    await signIn(first, 'first', passwords.first);
    await signIn(second, 'second', passwords.second);
    await second.getByText('Signed in as second.').waitFor();
  });

  await t.test('what one starts, both see', async () => {
    await first.getByRole('button', { name: 'Run syntax' }).click();
    await untilRows(second, both.slice(0, 1));
  });

  await t.test('a webhook needs its signature', async () => {
    const body = '{"ref": "main"}';
    const post = async (job, key) => {
      const headers = { 'X-Hub-Signature-256': `sha256=${createHmac('sha256', key).update(body).digest('hex')}` };
      return (await fetch(`${url}/hooks/${job}`, { method: 'POST', body, headers })).status;
    };
    assert.deepEqual([await post('slow', 'a guess'), await post('unknown', secret), await post('missing', secret)], [401, 404, 202]);
    await untilRows(first, both);
  });

  await t.test('each has a filter of their own', async () => {
    await second.getByLabel('Filter').fill('miss');
    await untilRows(second, both.slice(1));
    await untilRows(first, both);
  });

  await t.test('a crash loses nothing, and open pages go on', async (t) => {
    demo.kill('SIGKILL');
    await first.getByText('Reconnecting…').waitFor();
    assert.equal((await startDemo(t, folder, port)).secret, secret);
    await first.getByText('Signed in as first.').waitFor();
    await first.getByRole('button', { name: 'Run missing' }).click();
    await untilRows(first, [...both, 'missing,first,failed']);
    await second.reload();
    await untilRows(second, ['missing,,failed', 'missing,first,failed']);
    assert.equal(await second.getByLabel('Filter').inputValue(), 'miss');

    const token = await second.evaluate('sessionStorage.token');
    await second.getByRole('button', { name: 'Sign out' }).click();
    await second.getByLabel('Password').waitFor();
    const ping = { method: 'POST', body: '{"jsonrpc":"2.0","id":1,"method":"ping"}' };
    const headers = { 'Authorization': `Bearer ${token}`, 'Content-Type': 'application/json' };
    assert.equal((await fetch(`${url}/rpc`, { ...ping, headers })).status, 401);
  });
});
