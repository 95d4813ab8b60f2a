import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import path from 'node:path';

import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';

import { bearer, environment, eventually, koined } from '../net/support.mjs';

export const koine = path.join(path.dirname(koined), 'koine');
export const modules = path.join(import.meta.dirname, 'scripts/modules');
export const [current, earlier] = ['2026-07-28', '2025-11-25'];
export const revisions = [current, earlier];
export const png = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg==';

/** Bounds a hang on a busy machine. */
const timeout = 200_000;

export const textOf = ({ content }) => content.map((block) => block.text ?? `<${block.type}>`).join('|');

/** The official client, with short ways to call tools. `heard` has the notifications that nothing else took. */
class Agent extends Client {
  heard = [];
  fallbackNotificationHandler = async (notification) => void this.heard.push(notification);

  constructor(revision) {
    super({ name: 'tests', version: '1' }, { versionNegotiation: { mode: revision === current ? { pin: revision } : 'legacy' } });
    this.revision = revision;
  }

  async begin(t, transport) {
    await this.connect(transport, { timeout });
    t.after(() => this.close());
    assert.equal(this.getNegotiatedProtocolVersion(), this.revision);
    return this;
  }

  call = (name, args = {}, options = {}) => this.callTool({ name, arguments: args }, { timeout, ...options });
  evaluate = (language, code, options) => this.call('evaluate', { language, code }, options);
  names = async () => (await this.listTools()).tools.map((tool) => tool.name);
  read = async (path) => (await this.readResource({ uri: `koine://shared/${path}` })).contents[0];

  async says(name, args) {
    const result = await this.call(name, args);
    assert(!result.isError, textOf(result));
    return textOf(result);
  }

  async fails(name, args) {
    const result = await this.call(name, args);
    assert(result.isError, textOf(result));
    return textOf(result);
  }

  eval = (language, code) => this.says('evaluate', { language, code });

  /** Asks for notices of tools and of these resources, as its revision does. Gives what ends those of the resources. */
  async watch(...uris) {
    if (this.revision === current) {
      const subscription = await this.listen({ toolsListChanged: true, resourceSubscriptions: uris });
      return () => subscription.close();
    }
    for (const uri of uris) await this.subscribeResource({ uri });
    return () => Promise.all(uris.map((uri) => this.unsubscribeResource({ uri })));
  }

  async hear(method) {
    const index = () => this.heard.findIndex((notification) => notification.method === `notifications/${method}`);
    await eventually(() => index() >= 0);
    return this.heard.splice(index(), 1)[0].params;
  }
}

export function overStdio(t, revision, folder, flags, env) {
  const transport = new StdioClientTransport({ command: koine, args: ['mcp', ...flags], cwd: folder, env: environment(folder, env) });
  return new Agent(revision).begin(t, transport);
}

export function overHttp(t, revision, url, secret) {
  return new Agent(revision).begin(t, new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers: bearer(secret) } }));
}

/** `koine mcp` as a process, which ends with the test. */
export function start(t, folder, flags, env) {
  const child = spawn(koine, ['mcp', ...flags], { cwd: folder, env: environment(folder, env) });
  const server = { child, log: '', printed: '', ended: once(child, 'close').then(([status]) => status) };
  child.stderr.setEncoding('utf8').on('data', (text) => (server.log += text));
  child.stdout.setEncoding('utf8').on('data', (text) => (server.printed += text));
  t.after(() => child.kill() && server.ended);
  return server;
}

export async function listening(t, folder, flags, env) {
  const server = start(t, folder, ['--listen', '0', ...flags], env);
  await eventually(() => server.child.exitCode !== null || /listening on \S+\n/.test(server.log));
  server.url = /listening on (\S+)/.exec(server.log)?.[1] ?? assert.fail(server.log);
  return server;
}

export function isRunning(pid) {
  try {
    return process.kill(Number(pid), 0);
  } catch {
    return false;
  }
}
