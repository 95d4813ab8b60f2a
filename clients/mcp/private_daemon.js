// A daemon that lives as long as this command.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { createInterface } from 'node:readline';

import { Failure, unreachableStatus } from './failure.js';

/** @import { Readable } from 'node:stream' */

/**
 * Passes the daemon's log on, less the news of its listeners, which are for this command alone.
 * @param {Readable} log
 * @returns {Promise<string>} The address of its TCP listener.
 */
function relayLog(log) {
  return new Promise((resolve) => {
    createInterface({ input: log }).on('line', (line) => {
      const address = /listening on (stdio|tcp:127\.0\.0\.1:\d+)/.exec(line)?.[1];
      if (!address) console.error(line);
      else if (address !== 'stdio') resolve(address);
    });
  });
}

function temporarySocket() {
  const folder = mkdtempSync(join(tmpdir(), 'koine-mcp-'));
  process.on('exit', () => rmSync(folder, { recursive: true, force: true }));
  return `unix:${join(folder, 'koine.sock')}`;
}

/**
 * @param {string[]} flags
 * @param {string | undefined} mainToken
 * @param {boolean} checksTokens Only a network listener gives a connection the rights of its token.
 */
export async function startPrivateDaemon(flags, mainToken, checksTokens) {
  const listener = checksTokens ? 'tcp:127.0.0.1:0' : temporarySocket();
  // It ends with its standard input, so also when this process is killed. Ctrl-C is for this process to act on.
  const daemon = spawn(
    join(dirname(process.env.KOINE_COMMAND ?? ''), 'koined'),
    ['--listen=stdio', `--listen=${listener}`, `--log-level=${checksTokens ? 'info' : 'warn'}`, ...flags],
    { detached: true, env: { ...process.env, KOINE_TOKEN: mainToken } },
  );
  const exited = once(daemon, 'exit');
  const logged = relayLog(daemon.stderr);
  // A daemon that does not start breaks the pipe, and its own message says why.
  daemon.stdin.on('error', () => {});
  daemon.stdin.write('{"jsonrpc":"2.0","id":1,"method":"ping"}\n');
  const ready = once(daemon.stdout, 'data').then(() => (checksTokens ? logged : listener));
  const address = await Promise.race([ready, once(daemon, 'close').then(() => undefined)]);
  if (!address) throw new Failure('the private daemon did not start', unreachableStatus);
  return {
    address,
    ending: exited.then(([status, signal]) => `the private daemon ended with ${signal ?? `status ${status}`}`),
    async stop() {
      daemon.kill('SIGTERM');
      await exited;
    },
  };
}
