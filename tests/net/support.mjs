import assert from 'node:assert/strict';
import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import os from 'node:os';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

import { fetchFrom, framed, openSocket, openWebSocket } from './transports.mjs';

export const project = path.resolve(import.meta.dirname, '../..');
export const koined = process.env.KOINED ?? path.join(project, 'build/bin/koined');
export const token = 'the-main-token-of-these-tests';
export const bearer = (secret = token) => ({ Authorization: `Bearer ${secret}` });
export const call = (id, method, params = {}) => ({ jsonrpc: '2.0', id, method, params });

/** Bounds a hang on a busy machine, and measures nothing. */
const patience = 60_000;

export async function eventually(condition) {
  for (const until = Date.now() + patience; Date.now() < until; await sleep(15)) {
    const outcome = await condition();
    if (outcome) return outcome;
  }
  assert.fail(`this never held: ${condition}`);
}

/** A folder with these files and a file `token`, gone when the tests end. */
export function makeFolder(files = {}, under = os.tmpdir()) {
  const folder = fs.mkdtempSync(path.join(under, 'koine-net-'));
  process.setMaxListeners(0).on('exit', () => fs.rmSync(folder, { recursive: true, force: true }));
  for (const [name, text] of Object.entries({ token: `${token}\n`, ...files })) {
    fs.mkdirSync(path.dirname(path.join(folder, name)), { recursive: true });
    fs.writeFileSync(path.join(folder, name), text, { mode: 0o600 });
  }
  return folder;
}

export const tlsFlags = ['--tls-cert', 'cert.pem', '--tls-key', 'key.pem'];

export function makeCertificate(folder) {
  const words = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -keyout key.pem -out cert.pem';
  const names = ['-subj', '/CN=localhost', '-addext', 'subjectAltName=IP:127.0.0.1'];
  execFileSync('openssl', [...words.split(' '), ...names], { cwd: folder, stdio: 'pipe' });
  return folder;
}

export const environment = (folder, more) => ({ PATH: '/usr/bin:/bin', XDG_RUNTIME_DIR: folder, ...more });

/** For a daemon that is to end by itself. */
export function runKoined(folder, flags, options) {
  return spawnSync(koined, flags, { cwd: folder, env: environment(folder), encoding: 'utf8', timeout: patience, ...options });
}

export class Client {
  messages = [];
  closed = false;
  #lastId = 0;
  #waiters = [];

  receive = (text) => {
    if (text === null) this.closed = true;
    else this.messages.push(JSON.parse(text));
    for (const wake of this.#waiters.splice(0)) wake();
  };

  async take(wanted = () => true) {
    for (;;) {
      const index = this.messages.findIndex(wanted);
      if (index >= 0) return this.messages.splice(index, 1)[0];
      assert(!this.closed, 'the daemon closed the connection');
      await new Promise((wake) => this.#waiters.push(wake));
    }
  }

  write(message) {
    this.channel.send(JSON.stringify(message));
  }

  send(method, params) {
    this.write(call(++this.#lastId, method, params));
    return this.#lastId;
  }

  reply = (id) => this.take((message) => message.id === id && !message.method);
  incoming = async (method) => (await this.take((message) => message.method === method)).params;
  eval = (language, code, more) => this.ask('evaluate', { language, code, ...more });
  run = (language, code, more) => this.eval(language, code, { as: 'none', ...more });
  untilClosed = () => eventually(() => this.closed);

  async ask(method, params) {
    const reply = await this.reply(this.send(method, params));
    assert('result' in reply, `${method} failed: ${JSON.stringify(reply)}`);
    return reply.result;
  }

  async refused(method, params) {
    const reply = await this.reply(this.send(method, params));
    assert(reply.error, `${method} ${JSON.stringify(params)} should fail: ${JSON.stringify(reply)}`);
    return reply.error;
  }
}

/** It also listens on stdio, so it ends with the test's process, and `owner` is a client that needs no token. */
export class Daemon {
  log = '';
  owner = new Client();

  /** `t` is the test that it ends with, or `{after}`. */
  static async start(t, flags, { folder = makeFolder(), env, tokenFlags = ['--token-file', 'token'] } = {}) {
    const daemon = new Daemon(folder, ['--listen', 'stdio', ...tokenFlags, ...flags], env);
    t.after(() => daemon.kill());
    await daemon.owner.ask('ping').catch(() => assert.fail(`no daemon: ${daemon.log}`));
    await eventually(() => daemon.log.split('listening on').length > flags.filter((flag) => flag === '--listen').length + 1);
    return daemon;
  }

  constructor(folder, flags, env) {
    this.folder = folder;
    this.process = spawn(koined, flags, { cwd: folder, env: environment(folder, env) });
    this.ended = once(this.process, 'exit');
    this.process.stderr.setEncoding('utf8').on('data', (text) => (this.log += text));
    this.owner.channel = framed(this.process.stdout, this.process.stdin, 'lines', this.owner.receive);
  }

  kill() {
    this.process.kill('SIGKILL');
    return this.ended;
  }

  /** The first with that scheme, at the port that it logged. */
  listener(scheme, query = '') {
    const found = [...this.log.matchAll(/listening on (\w+):(\S+):(\d+)(\?framing=lsp)?/g)];
    const [, , host, port] = found.find((match) => match[1] === scheme && (match[4] ?? '') === query);
    const certificate = path.join(this.folder, 'cert.pem');
    const ca = fs.existsSync(certificate) ? fs.readFileSync(certificate) : undefined;
    const framing = query ? 'lsp' : 'lines';
    return { scheme, host: host.replace(/[[\]]/g, ''), port: Number(port), url: `${scheme}://${host}:${port}`, framing, ca };
  }

  /** On http and https, a WebSocket. */
  async stranger(scheme, { query, ...options } = {}) {
    const client = new Client();
    const open = scheme.startsWith('http') ? openWebSocket : openSocket;
    client.channel = await open(this.listener(scheme, query), client.receive, options);
    return client;
  }

  async connect(scheme, secret = token, options = {}) {
    const client = await this.stranger(scheme, options);
    assert.equal(await client.ask('auth', { token: secret }), null);
    return client;
  }

  fetch = (target, options) => fetchFrom(this.listener('http'), target, options);

  async post(message, headers = {}) {
    const response = await this.fetch('/rpc', { body: JSON.stringify(message), headers: { ...bearer(), ...headers } });
    return response.status === 200 ? JSON.parse(response.text) : response;
  }

  /** A bare TCP connection, whose `heard` is all that came on it. */
  async raw(scheme) {
    const { host, port } = this.listener(scheme);
    const socket = net.connect({ host, port, noDelay: true });
    socket.heard = '';
    socket.on('data', (bytes) => (socket.heard += bytes)).on('error', () => {});
    socket.over = new Promise((resolve) => socket.on('close', () => resolve(socket.heard)));
    await once(socket, 'connect');
    return socket;
  }

  running = async () => (await this.owner.ask('status')).running.length;
}

/** Runs the example's HAProxy in front of these daemons, bound to `front`. */
export function startProxy(t, daemons, front, stdio = 'ignore') {
  const example = fs.readFileSync(path.join(project, 'examples/haproxy.cfg'), 'utf8');
  const place = (_, digit) => (digit === '0' ? front : `127.0.0.1:${daemons[(digit - 1) % daemons.length].listener('http').port}`);
  const folder = makeFolder({ 'haproxy.cfg': `global\n    maxconn 500\n${example.replace(/127\.0\.0\.1:700(\d)/g, place)}` });
  const proxy = spawn('haproxy', ['-db', '-f', 'haproxy.cfg'], { cwd: folder, env: { PATH: `${process.env.PATH}:/usr/sbin` }, stdio });
  t.after(() => proxy.kill('SIGKILL'));
}

/** The same on a TCP port. Gives a listener. */
export async function proxyFor(t, daemon) {
  const server = net.createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  startProxy(t, [daemon], 'fd@3', ['ignore', 'ignore', 'ignore', server._handle.fd]);
  server.close();
  return { scheme: 'http', host: '127.0.0.1', port, url: `http://127.0.0.1:${port}` };
}

export const listenOn = (...schemes) => schemes.flatMap((scheme) => ['--listen', `${scheme}:127.0.0.1:0`]);
export const pythonOnly = ['--engines', 'python'];
