// The folder of --static.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { after, test } from 'node:test';

import { bearer, Daemon, eventually, listenOn, makeCertificate, makeFolder, pythonOnly, runKoined, tlsFlags, token } from './support.mjs';
import { fetchFrom } from './transports.mjs';

const large = randomBytes(1 << 20).toString('hex');
const folder = makeFolder({
  'outside.txt': 'hidden',
  'site-old/a.txt': 'hidden',
  'site/main.token': token,
  'site/.env': 'hidden',
  'site/.git/config': 'hidden',
  'site/index.html': '<h1>Board</h1>',
  'site/docs/index.html': 'docs',
  'site/bare/App.JS': 'export {}',
  'site/a b+ü.txt': 'spelled',
  'site/digits.bin': '0123456789',
  'site/empty.txt': '',
  'site/large.txt': large,
});
const inSite = (name) => path.join(folder, 'site', name);
const links = { inner: 'digits.bin', absolute: inSite('digits.bin'), out: '../outside.txt', up: '..', old: '../site-old', env: '.env', loop: 'loop' };
for (const [name, target] of Object.entries(links)) fs.symlinkSync(target, inSite(name));
execFileSync('mkfifo', [inSite('pipe')]);
const flags = [...listenOn('http', 'https'), ...tlsFlags, ...pythonOnly, '--static', 'site'];
const daemon = await Daemon.start({ after }, flags, { folder: makeCertificate(folder), tokenFlags: ['--token-file', 'site/main.token'] });
const get = (target, headers, method) => daemon.fetch('', { path: target, headers, method });
const openFiles = () => fs.readdirSync(`/proc/${daemon.process.pid}/fd`).filter((name) => {
  try {
    return fs.readlinkSync(`/proc/${daemon.process.pid}/fd/${name}`).includes('/site/');
  } catch {
    return false;
  }
});

test('files, folders and types', async () => {
  for (const [target, type, body] of [
    ['/', 'text/html; charset=utf-8', '<h1>Board</h1>'],
    ['/docs/?x=1', 'text/html; charset=utf-8', 'docs'],
    ['/bare/App.JS', 'text/javascript; charset=utf-8', 'export {}'],
    ['/a%20b+%C3%BC.txt', 'text/plain; charset=utf-8', 'spelled'],
    ['/empty.txt', 'text/plain; charset=utf-8', ''],
    ['/inner', 'application/octet-stream', '0123456789'],
    ['/absolute', 'application/octet-stream', '0123456789'],
  ]) {
    const { status, headers, text } = await get(target);
    assert.deepEqual([status, headers['content-type'], text], [200, type, body], target);
  }
  const moved = await get('/docs?x=1');
  assert.deepEqual([moved.status, moved.headers.location], [301, '/docs/?x=1']);
  const head = await get('/large.txt', {}, 'HEAD');
  assert.deepEqual([head.status, head.headers['content-length'], head.text], [200, `${large.length}`, '']);
  const put = await get('/digits.bin', {}, 'PUT');
  assert.deepEqual([put.status, put.headers.allow, (await get('/none', {}, 'PUT')).status], [405, 'GET, HEAD', 404]);
});

test('nothing outside, with a dot, of the daemon or irregular is served', async () => {
  const absent = '/none /bare /bare/ /digits.bin/ /.env /%2eenv /.git/config /env /out /up/outside.txt /old/a.txt /loop /pipe /main.token';
  for (const target of [...absent.split(' '), '//docs', '/docs%2findex.html', '/..%2foutside.txt', '/digits.bin%00', `/${'a'.repeat(5000)}`]) {
    assert.equal((await get(target)).status, 404, target);
  }
  for (const target of ['/../outside.txt', '/docs/%2E%2e/index.html', '/./index.html', '/%zz', '/%4']) {
    assert.equal((await get(target)).status, 400, target);
  }
});

test('conditions', async () => {
  const { etag, 'last-modified': modified } = (await get('/digits.bin')).headers;
  const past = 'Sunday, 06-Nov-94 08:49:37 GMT';
  for (const [headers, status] of [
    [{ 'If-None-Match': `"other", W/${etag}` }, 304],
    [{ 'If-None-Match': '*' }, 304],
    [{ 'If-None-Match': '"other"', 'If-Modified-Since': modified }, 200],
    [{ 'If-Modified-Since': modified }, 304],
    [{ 'If-Modified-Since': past }, 200],
    [{ 'If-Modified-Since': 'soon' }, 200],
    [{ 'If-Match': etag }, 200],
    [{ 'If-Match': `W/${etag}` }, 412],
    [{ 'If-Unmodified-Since': past }, 412],
    [{ 'If-Range': etag, Range: 'bytes=1-2' }, 206],
    [{ 'If-Range': '"other"', Range: 'bytes=1-2' }, 200],
  ]) {
    assert.equal((await get('/digits.bin', headers)).status, status, JSON.stringify(headers));
  }
  fs.writeFileSync(inSite('draft'), '0123456789');
  fs.renameSync(inSite('draft'), inSite('digits.bin'));
  assert.equal((await get('/digits.bin', { 'If-None-Match': etag })).status, 200);
});

test('ranges', async () => {
  const ranged = async (Range, target = '/digits.bin') => {
    const { status, headers, text } = await get(target, { Range });
    return [status, headers['content-range'], status === 416 ? '' : text];
  };
  assert.deepEqual(await ranged('bytes=2-4'), [206, 'bytes 2-4/10', '234']);
  for (const range of ['7-', '-3', `7-${'9'.repeat(30)}`]) assert.deepEqual(await ranged(`bytes=${range}`), [206, 'bytes 7-9/10', '789']);
  assert.deepEqual(await ranged('bytes=-99'), [206, 'bytes 0-9/10', '0123456789']);
  for (const range of ['10-', '-0']) assert.deepEqual(await ranged(`bytes=${range}`), [416, 'bytes */10', '']);
  assert.deepEqual(await ranged('bytes=0-', '/empty.txt'), [416, 'bytes */0', '']);
  for (const range of ['bytes=4-2', 'bytes=-', 'bytes=0-1,4-5', 'lines=1-2', 'a-b']) assert.deepEqual(await ranged(range), [200, undefined, '0123456789']);
  assert((await ranged('bytes=100000-999999', '/large.txt'))[2] === large.slice(100_000, 1_000_000));
});

test('a large file comes whole, with TLS too, and pipelined requests keep their order', async () => {
  assert((await fetchFrom(daemon.listener('https'), '/large.txt')).text === large);
  const socket = await daemon.raw('http');
  socket.end(['/large.txt', '/none', '/digits.bin'].map((target) => `GET ${target} HTTP/1.1\r\nHost: localhost\r\n\r\n`).join(''));
  const bodies = (await socket.over).split(/HTTP\/1.1 [^]*?\r\n\r\n/);
  assert(bodies[1] === large);
  assert.deepEqual(bodies.slice(2), ['there is nothing at this path\n', '0123456789']);
});

test('a download that is not read holds up nobody, and ends with its client or its file', async () => {
  const size = 2 ** 36;
  for (const finish of [(socket) => socket.destroy(), () => fs.truncateSync(inSite('huge'))]) {
    fs.writeFileSync(inSite('huge'), '');
    fs.truncateSync(inSite('huge'), size);
    const socket = await daemon.raw('http');
    socket.write('GET /huge HTTP/1.1\r\nHost: localhost\r\n\r\n');
    await once(socket, 'data');
    socket.pause();
    assert.match(socket.heard, new RegExp(`Content-Length: ${size}\r`));
    assert.equal((await get('/')).status, 200);
    finish(socket);
    socket.resume();
    await socket.over;
    await eventually(() => openFiles().length === 0);
  }
});

test('its own pages may connect, and no others', async () => {
  const { url, port } = daemon.listener('http');
  assert.equal((await get('/', { Origin: url })).status, 200);
  await daemon.connect('http', token, { origin: url });
  await daemon.connect('https', token, { origin: daemon.listener('https').url });
  await daemon.connect('http', token, { origin: `https://127.0.0.1:${port}`, headers: { 'X-Forwarded-Proto': 'https' } });
  for (const Origin of ['null', 'http://127.0.0.1', `http://127.0.0.1:${port + 1}`, `https://127.0.0.1:${port}`, 'http://example.org']) {
    await assert.rejects(daemon.stranger('http', { origin: Origin }), /403/);
    assert.equal((await get('/', { Origin })).status, 403);
  }
  assert.equal((await get('/', { Host: 'example.org', Origin: 'http://example.org' })).status, 403);
  assert.match((await get('/metrics', bearer())).text, /^koine_http_responses_total\{route="static",status="200"\} \d+$/m);
});

test('a folder that is missing stops the start', () => {
  const { status, stderr } = runKoined(folder, ['--static', 'none', '--check-config']);
  assert.notEqual(status, 0);
  assert.match(stderr, /there is no folder .*none/);
});
