import assert from 'node:assert/strict';
import { after, test } from 'node:test';

import { bearer, call, Daemon, eventually, listenOn, pythonOnly, token } from './support.mjs';

const origin = 'https://board.example';
const flags = ['--allow-origin', 'HTTPS://Board.example:443/', '--allow-host', 'Koine.example', '--max-message-bytes', '1MiB'];
const daemon = await Daemon.start({ after }, [...listenOn('http'), ...pythonOnly, ...flags]);
const ping = call(1, 'ping');
const python = (code, more) => call(1, 'evaluate', { language: 'python', code, ...more });
const head = (...lines) => ['POST /rpc HTTP/1.1', 'Host: localhost', `Authorization: Bearer ${token}`, ...lines, '', ''].join('\r\n');
const whole = (message, ...lines) => head(`Content-Length: ${JSON.stringify(message).length}`, ...lines) + JSON.stringify(message);
const upgrade = (...lines) => head('Connection: Upgrade', 'Upgrade: websocket', ...lines).replace('POST', 'GET');

async function exchange(text) {
  const socket = await daemon.raw('http');
  socket.end(text);
  return socket.over;
}

test('statuses', async () => {
  const status = async (target, options) => (await daemon.fetch(target, { headers: bearer(), ...options })).status;
  const body = JSON.stringify(ping);
  assert.equal(await status('/rpc?cache=no', { body }), 200);
  assert.equal(await status('/rpc', { body, headers: { authorization: `bearer  ${token}` } }), 200);
  for (const headers of [{}, bearer('wrong'), bearer(''), { Authorization: token }, { Authorization: `Basic ${token}` }]) {
    assert.equal(await status('/rpc', { body, headers }), 401);
  }
  assert.equal(await status(`/rpc?token=${token}`, { body, headers: {} }), 401);
  assert.equal(await status('/rpc'), 405);
  assert.equal(await status('/elsewhere', { body }), 404);
  assert.equal(await status('/healthz', { body }), 405);
});

test('JSON-RPC errors come with 200, and no reply is 204, once the notifications have run', async () => {
  for (const body of ['', '{']) {
    const { status, headers, text } = await daemon.fetch('/rpc', { body, headers: bearer() });
    assert.deepEqual([status, headers['content-type'], JSON.parse(text).error.code], [200, 'application/json', -32700]);
  }
  const { status, text } = await daemon.post([call(undefined, 'set', { path: 'told', value: 1 }), call(undefined, 'nonsense')]);
  assert.deepEqual([status, text], [204, '']);
  assert.equal(await daemon.owner.ask('get', { path: 'told' }), 1);
});

test('Host must be a number, localhost or listed', async () => {
  for (const Host of ['localhost:1', 'koine.EXAMPLE', 'koine.example:8443', '[::1]:80', '127.0.0.1']) {
    assert.equal((await daemon.post(ping, { Host })).result, 'pong');
  }
  for (const Host of ['rebound.example', 'localhost.rebound.example', '127.0.0.1.rebound.example', 'a.koine.example']) {
    assert.equal((await daemon.post(ping, { Host })).status, 403);
  }
  await assert.rejects(daemon.stranger('http', { headers: { Host: 'rebound.example' } }), /403/);
});

test('only a listed Origin gets in, and it gets CORS', async () => {
  for (const Origin of ['null', '', 'http://board.example', `${origin}.rebound.example`, `${origin}:8443`]) {
    const { status, headers } = await daemon.post(ping, { Origin });
    assert.deepEqual([status, headers['access-control-allow-origin']], [403, undefined]);
    assert.equal((await daemon.fetch('/rpc', { method: 'OPTIONS', headers: { Origin } })).status, 403);
  }
  const preflight = await daemon.fetch('/rpc', { method: 'OPTIONS', headers: { Origin: origin } });
  assert.equal(preflight.status, 204);
  assert.match(preflight.headers['access-control-allow-headers'], /Authorization.*Content-Type.*Koine-Workspace/);
  const answered = await daemon.fetch('/rpc', { body: JSON.stringify(ping), headers: { ...bearer(), Origin: origin } });
  const refused = await daemon.post(ping, { ...bearer('wrong'), Origin: origin });
  for (const { headers } of [preflight, answered, refused]) assert.equal(headers['access-control-allow-origin'], origin);

  await daemon.connect('http', token, { origin });
  await assert.rejects(daemon.stranger('http', { origin: 'https://rebound.example', headers: bearer() }), /403/);
  await assert.rejects(daemon.stranger('http', { headers: bearer('wrong') }), /401/);
});

test('each POST has a workspace of its own, also on one connection, and leaves no handle', async () => {
  const handle = (await daemon.post(python('kept = object()\nkept'))).result;
  const second = await daemon.fetch('/rpc', { body: JSON.stringify(python('kept')), headers: bearer() });
  assert(second.reused);
  assert.equal(JSON.parse(second.text).error.data.type, 'NameError');
  assert.equal((await daemon.post(call(1, 'get', { target: handle }))).error.code, -32004);
  await eventually(async () => (await daemon.owner.ask('status')).handles === 0);
});

test('a batch passes results on', async () => {
  const replies = await daemon.post([
    call(1, 'require', { language: 'python', name: 'math' }),
    call(2, 'call', { target: { $k: 'result', of: 1 }, path: 'isqrt', args: [81] }),
  ]);
  assert.equal(replies[1].result, 9);
});

test('a POST refuses what needs more than a reply', async () => {
  const callback = { bindings: { f: [{ $k: 'callback', id: 1 }] } };
  for (const message of [call(1, 'observe'), call(1, 'subscribe', { name: 'a' }), python('1', { output: 'stream' }), python('1', callback)]) {
    const { error } = await daemon.post(message);
    assert.equal(error.code, -32006);
    assert.match(error.message, /WebSocket/);
  }
});

test('Koine-Workspace names the workspace of requests that name none', async () => {
  const header = { 'Koine-Workspace': 'report 7' };
  await daemon.post(python('total = 5'), header);
  assert.equal((await daemon.post(python('total', { workspace: 'report 7' }))).result, 5);
  assert.equal((await daemon.post(python('total', { workspace: 'other' }), header)).error.data.type, 'NameError');
  assert.equal(await (await daemon.connect('http', token, { headers: header })).eval('python', 'total'), 5);
  assert.equal(await (await daemon.stranger('http', { headers: { ...header, ...bearer() } })).eval('python', 'total'), 5);
  assert.equal((await daemon.post(ping, { 'Koine-Workspace': '\xff' })).status, 400);
});

test('a client that half-closes gets its reply, and one that leaves cancels its work', async () => {
  assert.match(await exchange(whole(python('import time\ntime.sleep(0.3)\n7'))), /^HTTP\/1.1 200 OK\r\n.*"result":7}$/s);
  const socket = await daemon.raw('http');
  socket.write(whole(python('while True: pass', { timeout_ms: 0 })));
  await eventually(daemon.running);
  socket.destroy();
  await eventually(async () => (await daemon.running()) === 0);
});

test('pipelined requests are answered in order', async () => {
  const heard = await exchange([1, 2, 3].map((number) => whole(python(String(number)))).join(''));
  assert.deepEqual(heard.match(/"result":\d/g), ['"result":1', '"result":2', '"result":3']);
});

test('a request may come a byte at a time, in chunks, or after 100 Continue', async () => {
  const body = JSON.stringify(ping);
  const socket = await daemon.raw('http');
  for (const letter of head('Transfer-Encoding: chunked', 'Expect: 100-continue', 'Connection: close')) {
    await new Promise((resolve) => socket.write(letter, () => setTimeout(resolve, 1)));
  }
  await eventually(() => socket.heard === 'HTTP/1.1 100 Continue\r\n\r\n');
  socket.write(`5\r\n${body.slice(0, 5)}\r\n${(body.length - 5).toString(16)}\r\n${body.slice(5)}\r\n0\r\n\r\n`);
  assert.match(await socket.over, /200 OK.*"pong"/s);
});

test('a target may be in absolute form, whose host is the one that counts', async () => {
  const to = (target, host = 'localhost') => exchange(whole(ping).replace('/rpc', target).replace('Host: localhost', `Host: ${host}`));
  for (const target of ['http://localhost/rpc', 'HTTPS://[::1]:80/rpc?a=//b']) assert.match(await to(target, 'other.example'), /pong/);
  assert.match(await to('http://other.example/rpc'), /^HTTP\/1.1 403/);
  for (const target of ['http://user@localhost/rpc', 'http:///rpc']) assert.match(await to(target), /^HTTP\/1.1 400/);
  for (const target of ['http://localhost', 'http://localhost?/rpc', '//localhost/rpc']) assert.match(await to(target), /^HTTP\/1.1 404/);
  assert.match(await exchange('OPTIONS * HTTP/1.1\r\nHost: localhost\r\n\r\n'), /^HTTP\/1.1 204/);
});

test('empty lines between requests are skipped', async () => {
  assert.deepEqual((await exchange(`\r\n${whole(ping)}\r\n\r\n${whole(ping)}\r\n`)).match(/HTTP\/1.1 \d+/g), ['HTTP/1.1 200', 'HTTP/1.1 200']);
});

test('every answer has the date', async () => {
  const handshake = (version) => upgrade(`Sec-WebSocket-Version: ${version}`, `Sec-WebSocket-Key: ${'A'.repeat(22)}==`);
  for (const request of [whole(ping), whole(call(undefined, 'ping')), 'nonsense\r\n\r\n', handshake(13), handshake(7)]) {
    const [, date] = /\r\nDate: (.*)\r\n/.exec(await exchange(request));
    assert.equal(new Date(date).toUTCString(), date);
    assert(Math.abs(Date.parse(date) - Date.now()) < 600_000);
  }
});

test('what is malformed or too large is refused before its body is read', async () => {
  const cases = [
    ['nonsense\r\n\r\n', /^HTTP\/1.1 400/],
    ['GET /healthz HTTP/1.1\r\n\r\n', /^HTTP\/1.1 400.*Host/s],
    [whole(ping, 'Koine-Workspace: a', 'Koine-Workspace: b'), /^HTTP\/1.1 400.*twice/s],
    [head('Content-Length: 4', 'Transfer-Encoding: chunked'), /^HTTP\/1.1 400/],
    [head('Transfer-Encoding: gzip'), /^HTTP\/1.1 400/],
    [head('Transfer-Encoding: chunked', 'Transfer-Encoding: gzip'), /^HTTP\/1.1 400/],
    [head('Transfer-Encoding: chunked').replace('1.1', '1.0'), /^HTTP\/1.1 400/],
    [head('Transfer-Encoding: gzip, chunked'), /^HTTP\/1.1 501/],
    [whole(ping, 'Content-Encoding: gzip'), /^HTTP\/1.1 415/],
    [whole(ping, 'Expect: 100-continue').replace('1.1', '1.0'), /^HTTP\/1.1 200/],
    ...['localhost:port', 'local host', '[::1', '[::1]x', ''].map((host) => [whole(ping).replace('localhost', host), /^HTTP\/1.1 400/]),
    [upgrade('Sec-WebSocket-Version: 13', 'Sec-WebSocket-Key: c2hvcnQ='), /^HTTP\/1.1 400.*16 bytes/s],
    [upgrade('Sec-WebSocket-Version: 8', `Sec-WebSocket-Key: ${'A'.repeat(22)}==`), /^HTTP\/1.1 426.*Version: 13\r\nUpgrade: websocket/s],
    [`GET /${'x'.repeat(20_000)} HTTP/1.1\r\n\r\n`, /^HTTP\/1.1 414/],
    [head(`Cookie: ${'x'.repeat(20_000)}`), /^HTTP\/1.1 431/],
    [head(...Array.from({ length: 3000 }, (_, index) => `A${index}: b`)), /^HTTP\/1.1 431/],
    [head('Content-Length: 99999999999'), /^HTTP\/1.1 413.*-32005.*max-message-bytes/s],
    [`${head('Transfer-Encoding: chunked')}200000\r\n`, /^HTTP\/1.1 413/],
    ['POST /rpc HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99999999999\r\n\r\n', /^HTTP\/1.1 401/],
    ['GET /rpc HTTP/1.1\r\nHost: localhost\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n', /^HTTP\/1.1 400/],
    ['HEAD /healthz HTTP/1.0\r\n\r\n', /^HTTP\/1.1 200.*\r\n\r\n$/s],
  ];
  for (const [request, answer] of cases) assert.match(await exchange(request), answer);
});

test('a body that stalls and an idle connection are dropped, but a slow script is not', async (t) => {
  const hasty = await Daemon.start(t, [...listenOn('http'), ...pythonOnly, '--peer-ms', '1000']);
  const [stalled, idle] = [await hasty.raw('http'), await hasty.raw('http')];
  stalled.write(`${head('Content-Length: 10')}{`);
  idle.write(whole(python('import time\ntime.sleep(1.5)\n7')));
  assert.equal(await stalled.over, '');
  assert.match(await idle.over, /keep-alive.*"result":7/s);
});
