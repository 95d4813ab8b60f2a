// Who gets in.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { after, test } from 'node:test';

import { bearer, call, Daemon, eventually, listenOn, makeCertificate, makeFolder, pythonOnly, runKoined, tlsFlags, token } from './support.mjs';

const schemes = ['tcp', 'tls', 'http'];
const flags = [...listenOn(...schemes), ...tlsFlags, ...pythonOnly];
const secured = () => ({ folder: makeCertificate(makeFolder()) });
const daemon = await Daemon.start({ after }, [...flags, '--log-level', 'trace', '--auth-ms', '60000'], secured());
const intrusion = call(1, 'set', { path: 'intruded', value: true });

const greetings = {
  'another method': intrusion,
  'a ping': call(1, 'ping'),
  'a notification': { ...intrusion, id: undefined },
  'a wrong token': call(1, 'auth', { token: 'wrong' }),
  'the start of the token': call(1, 'auth', { token: token.slice(0, -1) }),
  'an empty token': call(1, 'auth', { token: '' }),
  'a token that is no string': call(1, 'auth', { token: true }),
  'auth inside a batch': [call(1, 'auth', { token }), intrusion],
  'no request': 'hello',
  'a long message': call(1, 'auth', { token, padding: 'x'.repeat(100_000) }),
};

for (const scheme of schemes) {
  for (const [name, greeting] of Object.entries(greetings)) {
    test(`${scheme}: ${name} gets -32006 and a close, whatever follows`, async () => {
      const client = await daemon.stranger(scheme);
      for (const message of [greeting, call(2, 'auth', { token }), intrusion]) client.write(message);
      await client.untilClosed();
      assert.deepEqual(client.messages.map((reply) => reply.error?.code), [-32006]);
      assert.equal(await daemon.owner.ask('has', { path: 'intruded' }), false);
    });
  }

  test(`${scheme}: a long request may follow auth at once`, async () => {
    const client = await daemon.stranger(scheme);
    client.send('auth', { token });
    assert.equal(await client.eval('python', 'len(text)', { bindings: { text: 'x'.repeat(100_000) } }), 100_000);
    assert.equal((await client.refused('auth', { token: 'wrong' })).code, -32006);
  });
}

test('a web page that posts to the TCP port runs nothing', async () => {
  const socket = await daemon.raw('tcp');
  socket.write(`POST / HTTP/1.1\r\nHost: localhost\r\n\r\n${JSON.stringify(intrusion)}\n`);
  assert.equal(JSON.parse(await socket.over).error.code, -32006);
});

test('plain text on a TLS port gets nothing', async () => {
  const socket = await daemon.raw('tls');
  socket.write(`${JSON.stringify(call(1, 'auth', { token }))}\n`);
  assert.doesNotMatch(await socket.over, /jsonrpc/);
});

test('no token reaches the log', async () => {
  await daemon.post(call(1, 'ping'), bearer(`${token}x`));
  await daemon.post(call('last', 'auth', { token }));
  await eventually(() => daemon.log.includes('"last"'));
  assert(!daemon.log.includes(token.slice(0, -1)));
});

test('a client that says nothing is dropped, and one that is in may stay', async (t) => {
  const hasty = await Daemon.start(t, [...flags, '--auth-ms', '2000'], secured());
  const member = await hasty.connect('tcp');
  const sockets = await Promise.all(schemes.map((scheme) => hasty.raw(scheme)));
  const silent = await hasty.stranger('http');
  const dripping = setInterval(() => sockets[2].write('G'), 50);
  const [heard] = await Promise.all([...sockets.map((socket) => socket.over), silent.untilClosed()]).finally(() => clearInterval(dripping));
  assert.match(heard, /-32006.*auth-ms/);
  assert.equal(silent.messages[0].error.code, -32006);
  assert.equal(await member.ask('ping'), 'pong');
});

test('strangers have a limit of their own, and take no place of a client', async (t) => {
  const limits = ['--max-waiting-connections', '2', '--max-connections', '2', '--auth-ms', '60000'];
  const small = await Daemon.start(t, [...listenOn('tcp', 'http'), ...pythonOnly, ...limits]);
  const [first, second] = [await small.stranger('tcp'), await small.stranger('tcp')];
  assert.equal(await (await small.raw('tcp')).over, '');
  assert.equal(await first.ask('auth', { token }), null);
  assert.match((await second.refused('auth', { token })).message, /max-connections/);
  assert.equal((await small.post(call(1, 'ping'))).status, 503);
});

test('with no token given, one is made for this user alone, and it lasts', async (t) => {
  const folder = makeFolder();
  const start = () => Daemon.start(t, [...listenOn('tcp'), ...pythonOnly], { folder, tokenFlags: [] });
  const first = await start();
  const file = path.join(folder, 'koine.token');
  const made = fs.readFileSync(file, 'utf8').trim();
  assert.match(made, /^[0-9a-f]{64}$/);
  assert.equal(fs.statSync(file).mode & 0o777, 0o600);
  assert(first.log.includes(file) && !first.log.includes(made));
  assert.equal((await (await first.stranger('tcp')).refused('ping')).code, -32006);
  await (await start()).connect('tcp', made);

  fs.chmodSync(file, 0o644);
  assert.match(runKoined(folder, listenOn('tcp')).stderr, /not a file of this user's alone/);
});

test('KOINE_TOKEN serves as the token, and scripts and their children cannot read it', async (t) => {
  const own = await Daemon.start(t, listenOn('tcp'), { env: { KOINE_TOKEN: 'from-the-environment' }, tokenFlags: [] });
  const client = await own.connect('tcp', 'from-the-environment');
  const seen = [
    await client.eval('python', 'import os\nstr(dict(os.environ)) + os.popen("env").read() + open("/proc/self/environ").read()'),
    await client.eval('js', 'JSON.stringify(process.env)'),
    await client.eval('ruby', 'ENV.to_h.inspect'),
  ];
  for (const text of seen) assert(text.includes('XDG_RUNTIME_DIR') && !text.includes('from-the-environment'));
});

test('a token file may have a byte order mark and CRLF', async (t) => {
  const folder = makeFolder({ token: `\ufeff ${token}\r\n\r\n` });
  await (await Daemon.start(t, [...listenOn('tcp'), ...pythonOnly], { folder })).connect('tcp');
});

test('SIGHUP reads the certificate again, and keeps the old one where the new is broken', async () => {
  const before = await daemon.connect('tls');
  makeCertificate(daemon.folder);
  daemon.process.kill('SIGHUP');
  await eventually(() => daemon.connect('tls').catch(() => false));
  fs.writeFileSync(path.join(daemon.folder, 'key.pem'), 'broken');
  daemon.process.kill('SIGHUP');
  await eventually(() => daemon.log.includes('the old certificate stays'));
  await daemon.connect('tls');
  assert.equal(await before.ask('ping'), 'pong');
});

test('a listener that cannot be safe is refused, with the cause', () => {
  const folder = makeCertificate(makeFolder({ empty: '\n', two: 'one\ntwo\n', wide: Buffer.from('\ufefftoken', 'utf16le') }));
  const check = (...words) => runKoined(folder, ['--check-config', ...pythonOnly, ...words]);
  const mistakes = [
    [['--listen', 'tcp:0.0.0.0:7000'], /--allow-plaintext/],
    [['--listen', 'http:[::]:7000'], /--allow-plaintext/],
    [['--listen', 'https:127.0.0.1:7000'], /--tls-cert/],
    [['--listen', 'ws:127.0.0.1:7000'], /http: and https:/],
    [['--tls-cert', 'cert.pem'], /go together/],
    [['--tls-cert', 'token', '--tls-key', 'key.pem'], /token as a PEM certificate/],
    [['--tls-cert', 'cert.pem', '--tls-key', 'absent'], /absent.*No such file/],
    [['--token-file', 'absent'], /absent.*No such file/],
    [['--token-file', 'empty'], /holds no token/],
    [['--token-file', 'two'], /one line/],
    [['--token-file', 'wide'], /UTF-8/],
    [['--allow-origin', '*'], /no origin/],
    [['--trust-proxy', 'localhost'], /no IP address/],
  ];
  for (const [words, cause] of mistakes) {
    const { status, stderr } = check(...words);
    assert.notEqual(status, 0);
    assert.match(stderr, cause);
  }
  assert.equal(check('--listen', 'tcp:0.0.0.0:7000', '--allow-plaintext').status, 0);
  assert.equal(check('--listen', 'tls:0.0.0.0:7000', ...tlsFlags).status, 0);
  assert(!fs.existsSync(path.join(folder, 'koine.token')));
});

test('a port that is taken is named', () => {
  const { status, stderr } = runKoined(daemon.folder, ['--listen', `tcp:127.0.0.1:${daemon.listener('tcp').port}`]);
  assert.equal(status, 1);
  assert.match(stderr, /cannot listen on tcp:127.0.0.1:\d+: Address already in use/);
});
