// koine.route and koine.response.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { after, test } from 'node:test';

import { bearer, Daemon, eventually, listenOn, makeFolder, pythonOnly } from './support.mjs';

const config = `
modules = ["modules"]
allow-origin = ["https://app.example"]
max-message-bytes = 100000

[[role]]
name = "member"
routes = ["GET /private/{id}", "POST /spin"]

[[role]]
name = "trial"
routes = ["GET /private/{id}"]
max-requests-per-second = 1
`;
const site = `
const open = { public: true };
const echo = async ({ body, ...rest }) => ({ ...rest, body: [...body] });
koine.route('POST /echo/{name}', echo, open);
koine.route('GET /private/{id}', echo);
koine.route('POST /private/{id}', echo);
for (const pattern of ['/{a}/b', '/a/{b}', '/{a}/{b}', '/a/c', '/a/']) koine.route('PUT ' + pattern, () => pattern, open);
koine.route('POST /spin', () => { for (;;); });
koine.route('GET /run', (request) => eval(request.query.code), open);
`;
const versioned = (version, more = '') => `
import os
koine.route("GET /NAME/top", lambda: ${version}, public=True)
koine.route("GET /NAME/only${version}", lambda: os.getpid(), public=True)
koine.route("GET /NAME/die", lambda: os._exit(1), public=True)
def on_start():
    koine.route("GET /NAME/started", lambda: ${version}, public=True)
    ${more}
`;
const entries = { common: 'modules/common.py', pooled: 'modules/pooled/main.py' };
const folder = makeFolder({
  'koine.toml': config,
  'modules/site.js': site,
  'modules/pooled/module.toml': 'entry = "main.py"\nprocesses = 2\ntemplate = "small"\n',
  ...Object.fromEntries(Object.entries(entries).map(([name, file]) => [file, versioned(1).replaceAll('NAME', name)])),
});
fs.appendFileSync(path.join(folder, 'koine.toml'), '[template.small]\nengines = ["python"]\n');
const daemon = await Daemon.start({ after }, [...listenOn('http'), '--config', 'koine.toml'], { folder });
const { owner } = daemon;
const send = (method, target, options) => daemon.fetch('', { method, path: target, ...options });
const json = async (...words) => JSON.parse((await send(...words)).text);
const status = async (...words) => (await send(...words)).status;
const run = (code, method = 'GET') => send(method, `/run?code=${encodeURIComponent(code)}`);
const issue = async (user, role = 'member') => bearer((await owner.ask('token.issue', { role, user, ttl_ms: 3_600_000 })).token);

test('the request', async () => {
  const headers = { 'X-Kind': ['a', 'b'], 'X-Latin': 'é', Authorization: 'Bearer of-the-hook' };
  const target = '/echo/a%2Fb+%C3%BC?q=1&q=x+y%26&flag&cut=100%&=';
  const { headers: seen, ...request } = await json('POST', target, { headers, body: [255, 0] });
  const query = { q: 'x y&', flag: '', cut: '100%', '': '' };
  assert.deepEqual(request, { method: 'POST', path: '/echo/a%2Fb+%C3%BC', params: { name: 'a/b+ü' }, query, caller: null, body: [255, 0] });
  assert.deepEqual([seen['x-kind'], seen['x-latin'], seen.authorization], ['a, b', 'é', 'Bearer of-the-hook']);
  for (const bad of ['/echo/%ff', '/echo/%2e%2e', '/echo/%', '/echo/a?q=%ff']) assert.equal(await status('POST', bad), 400, bad);
  assert.equal((await run('koine.caller.name')).text, '"anonymous"');
  for (const framing of [{}, { 'Transfer-Encoding': 'chunked' }]) {
    assert.equal((await json('POST', '/echo/a', { headers: framing, body: Buffer.alloc(100_000) })).body.length, 100_000);
    assert.equal(await status('POST', '/echo/a', { headers: framing, body: Buffer.alloc(100_001) }), 413);
  }
});

test('the narrower route wins, and other methods get 405', async () => {
  for (const [target, pattern] of [['/a/b', '/a/{b}'], ['/x/b', '/{a}/b'], ['/x/y', '/{a}/{b}'], ['/a/%63', '/a/c'], ['/a/', '/a/']]) {
    assert.equal(await json('PUT', target), pattern);
  }
  for (const target of ['/a', '/x/', '/a/b/', '/%72pc']) assert.equal(await status('PUT', target), 404, target);
  const refused = await send('DELETE', '/private/1');
  assert.deepEqual([refused.status, refused.headers.allow], [405, 'GET, HEAD, POST, PUT']);
  const head = await run('request.method', 'HEAD');
  assert.deepEqual([head.status, head.headers['content-length'], head.text], [200, '6', '']);
});

test('who may use a route', async () => {
  const headers = await issue('ann');
  for (const wrong of [{}, bearer('wrong')]) assert.equal(await status('GET', '/private/1', { headers: wrong }), 401);
  assert.equal(await status('POST', '/private/1', { headers }), 403);
  assert.equal((await json('POST', '/private/1', { headers: bearer() })).caller.name, null);
  for (const [method, target] of [['GET', '/private/1'], ['POST', '/echo/a']]) {
    const request = await json(method, target, { headers });
    assert.deepEqual([request.caller.user, request.caller.role, request.headers.authorization], ['ann', 'member', undefined]);
  }
  const hasty = await issue('bo', 'trial');
  await eventually(async () => (await status('GET', '/private/1', { headers: hasty })) === 429);
});

test('Host and Origin', async () => {
  assert.equal(await status('POST', '/echo/a', { headers: { Host: 'example.org' } }), 403);
  assert.equal(await status('POST', '/echo/a', { headers: { Origin: 'https://example.org' } }), 403);
  assert.equal(await status('POST', '/echo/a', { headers: { Origin: daemon.listener('http').url } }), 200);
  const Origin = 'https://app.example';
  assert.equal((await send('POST', '/echo/a', { headers: { Origin } })).headers['access-control-allow-origin'], Origin);
  const asked = { Origin, 'Access-Control-Request-Method': 'POST', 'Access-Control-Request-Headers': 'authorization' };
  const { status: code, headers } = await send('OPTIONS', '/spin', { headers: asked });
  assert.deepEqual([code, ...['origin', 'methods', 'headers'].map((name) => headers[`access-control-allow-${name}`])], [204, Origin, 'POST', 'authorization']);
});

test('responses', async () => {
  for (const [code, ...expected] of [
    ['undefined', 200, 'application/json', 'null'],
    ['koine.response("é")', 200, 'text/plain; charset=utf-8', 'é'],
    ['koine.response(Buffer.from("ab"), {headers: {"Content-Length": 1}})', 200, 'application/octet-stream', 'ab'],
    ['Promise.resolve(koine.response({a: [1]}, {status: 422}))', 422, 'application/json', '{"a":[1]}'],
    ['koine.response("<p>", {status: 299, headers: {"Content-Type": "text/html"}})', 299, 'text/html', '<p>'],
    ['koine.response(null, {status: 303})', 303, undefined, ''],
    ['koine.response("unsent", {status: 204})', 204, undefined, ''],
  ]) {
    const { status: got, headers, text } = await run(code);
    assert.deepEqual([got, headers['content-type'], text], expected, code);
  }
  assert.deepEqual((await run('koine.response("", {headers: {"set-cookie": ["a=1", "b=2"]}})')).headers['set-cookie'], ['a=1', 'b=2']);
});

test('a failure is 500 with no detail, and is logged', async () => {
  for (const [code, cause] of [
    ['throw new Error("inner detail")', /GET \/run failed: .*inner detail[^]*site\.js/],
    ['Promise.reject(new Error("late detail"))', /late detail/],
    ['({f: () => 1})', /can hold only data/],
    ['koine.response("", {headers: {a: "1\\r\\nb: 2"}})', /header a holds a line break/],
    ['koine.response("", {headers: {"a: 1\\nb": "2"}})', /cannot be the name of a header/],
    ['koine.response("", {status: 101})', /from 200 to 599/],
    ['koine.response("", {code: 201})', /no option "code"/],
  ]) {
    const { status: got, text } = await run(code);
    assert.deepEqual([got, text], [500, 'the request failed\n'], code);
    await eventually(() => cause.test(daemon.log));
  }
  assert.match((await send('GET', '/metrics', { headers: bearer() })).text, /^koine_http_responses_total\{route="GET \/run",status="500"\} 7$/m);
});

test('patterns that are malformed, reserved or taken', async () => {
  for (const [pattern, cause] of [
    ['/a', /a method in capitals/],
    ['get /a', /a method in capitals/],
    ['GET /a?b', /has a query/],
    ['GET /a/{b}.txt', /whole segment/],
    ['GET /{a}/{a}', /two parameters/],
    ['GET /a/..', /a segment/],
    ...['POST /rpc', 'GET /healthz', 'PUT /m%65trics'].map((own) => [own, /cannot be taken/]),
    ['POST /echo/{other}', /the module site already has "POST \/echo\/\{name\}"/],
  ]) {
    const { message } = await owner.refused('evaluate', { language: 'js', code: 'koine.route(pattern, () => 1)', bindings: { pattern } });
    assert.match(message, cause);
  }
});

test('a hang-up and a revocation stop the function, and a half-close does not', async () => {
  const { Authorization } = await issue('leaver');
  const socket = await daemon.raw('http');
  socket.write(`POST /spin HTTP/1.1\r\nHost: localhost\r\nAuthorization: ${Authorization}\r\n\r\n`);
  const { method, name } = await eventually(async () => (await owner.ask('status')).running[0]);
  assert.deepEqual([method, name], ['route', 'POST /spin']);
  socket.destroy();
  await eventually(async () => (await daemon.running()) === 0);

  const revoked = status('POST', '/spin', { headers: { Authorization } });
  await eventually(daemon.running);
  await owner.ask('token.revoke', { user: 'leaver' });
  assert.equal(await revoked, 401);
  await eventually(async () => (await daemon.running()) === 0);

  const patient = await daemon.raw('http');
  const code = 'new Promise((done) => setTimeout(done, 50, koine.response("late", {status: 404})))';
  patient.end(`GET /run?code=${encodeURIComponent(code)} HTTP/1.1\r\nHost: localhost\r\n\r\n`);
  assert.match(await patient.over, /^HTTP\/1.1 404 Not Found\r\n[^]*\r\n\r\nlate$/);
});

test('the deadline gives 504', async (t) => {
  const strict = await Daemon.start(t, [...listenOn('http'), ...pythonOnly, '--timeout-ms', '100']);
  await strict.owner.run('python', 'def spin():\n  while True: pass\nkoine.route("GET /spin", spin, public=True)', { timeout_ms: 0 });
  assert.equal((await strict.fetch('/spin')).status, 504);
  await eventually(() => /GET \/spin failed: timed out/.test(strict.log));
});

test('every language, here and in an isolated workspace, for as long as that lasts', async () => {
  const sources = {
    js: `globalThis.handle = koine.route('GET /js/{n}', async (r) => koine.response(r.params.n, {status: 201, headers: {a: r.query.q}}), {public: true})`,
    python: `async def f(r): return koine.response(r["params"]["n"], status=201, headers={"a": r.query["q"]})\nkoine.route("GET /python/{n}", f, public=True)`,
    ruby: `koine.route("GET /ruby/{n}", public: true) { |r| koine.response(r["params"]["n"], status: 201, headers: {a: r["query"]["q"]}) }`,
    php: `koine()->route('GET /php/{n}', fn($r) => koine()->response($r['params']['n'], status: 201, headers: ['a' => $r['query']['q']]), ['public' => true]);`,
  };
  const languages = (await owner.ask('status')).engines.map(({ name }) => name);
  for (const workspace of ['plain', (await owner.ask('workspace.open')).workspace]) {
    for (const language of languages) {
      await owner.run(language, sources[language], { workspace });
      const { status: got, headers, text } = await send('GET', `/${language}/7?q=x`);
      assert.deepEqual([got, headers.a, text], [201, 'x', '7'], language);
    }
    assert.match((await owner.refused('evaluate', { language: 'js', code: sources.js, workspace })).message, /this workspace already has/);
    await owner.run('js', 'handle.cancel()', { workspace });
    assert.equal(await status('GET', '/js/7'), 405);
    await owner.ask('workspace.close', { workspace });
    assert.equal(await status('GET', '/python/7'), 405);
  }
});

for (const [name, file] of Object.entries(entries)) {
  test(`the routes of a ${name} module have no gap at a reload, even one that fails`, async () => {
    const write = (...source) => fs.writeFileSync(path.join(folder, file), versioned(...source).replaceAll('NAME', name));
    const during = async (reload) => {
      const seen = new Set();
      let isOver = false;
      const ask = async (target) => {
        do seen.add((await send('GET', target)).text);
        while (!isOver);
        seen.add((await send('GET', target)).text);
      };
      await Promise.all([ask(`/${name}/top`), ask(`/${name}/started`), reload.finally(() => (isOver = true))]);
      return [...seen];
    };
    write(2, 'raise ValueError("no start")');
    assert.deepEqual(await during(owner.refused('module.reload', { name })), ['1']);
    write(3);
    assert.deepEqual((await during(owner.ask('module.reload', { name }))).filter((text) => text !== '1'), ['3']);
    assert.deepEqual(await Promise.all([1, 2, 3].map((version) => status('GET', `/${name}/only${version}`))), [405, 405, 200]);
  });
}

test('a reload waits for a request that the old code is answering', async () => {
  const source = (version) => `
    function onStart() { shared.started = ${version} }
    koine.route('GET /patient', async () => {
      shared.entered = true;
      while (shared.started === ${version}) await new Promise((done) => setTimeout(done, 5));
      await new Promise((done) => setTimeout(done, 50));
      return ${version};
    }, {public: true});`;
  const load = (version) => {
    fs.writeFileSync(path.join(folder, 'modules/patient.js'), source(version));
    return owner.ask('module.reload', { name: 'patient' });
  };
  await load(1);
  const answer = json('GET', '/patient');
  await eventually(() => owner.ask('has', { path: 'entered' }));
  await load(2);
  assert.equal(await answer, 1);
});

test('the processes of a pool take turns, and its routes outlast them', async () => {
  const before = [await json('GET', '/pooled/only3'), await json('GET', '/pooled/only3')];
  assert.notEqual(before[0], before[1]);
  for (let death = 0; death < 3; ++death) assert.equal(await status('GET', '/pooled/die'), 500);
  const { text } = await eventually(async () => {
    const response = await send('GET', '/pooled/started');
    return response.status !== 503 && response;
  });
  assert.equal(text, '3');
});
