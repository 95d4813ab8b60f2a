// The command line.
import { readFileSync } from 'node:fs';
import { parseArgs } from 'node:util';

import { Failure, messageOf } from './failure.js';

export const help = `Usage: koine mcp [OPTION...]

Serve the Model Context Protocol on standard input and output, or over HTTP.

The daemon:
  -c, --connect ADDRESS     The daemon (default: KOINE_ADDRESS, the default socket, or else a private one)
  --token-file FILE         The file that holds the token (default: KOINE_TOKEN)
  --ca-file FILE            Trust these certificates in place of the system's
  --private                 Start a daemon for this command alone
  --config FILE             Its configuration file; implies --private
  --modules DIR             Load the modules in this folder; implies --private
  --watch                   Reload a module when its file is saved; implies --private
  --engines LIST            Load only these engines; implies --private
  --engine-option SETTING   Set up an engine, as in python.paths=DIR; implies --private

Workspaces:
  --template NAME           Fork them from this template, such as a sandbox (default: KOINE_TEMPLATE)
  --idle SECONDS            End one after so long with no call (default: 1800 over HTTP, else never)
  -t, --timeout SECONDS     The time limit of a call (default: the daemon's; 0 for none)

Streamable HTTP:
  --listen ADDRESS          Serve /mcp at PORT, HOST:PORT, http:HOST:PORT or https:HOST:PORT
  --tls-cert FILE           The PEM certificate chain for https
  --tls-key FILE            Its key
  --allow-plaintext         Let http listen beyond loopback
  --allow-host NAME         Another name that the Host header may hold
  --allow-origin ORIGIN     A web origin whose pages may connect

Examples:
  koine mcp --modules tools
  koine mcp --config koine.toml --template guest --listen 7300 --token-file token
`;

const text = /** @type {const} */ ({ type: 'string' });
const texts = /** @type {const} */ ({ type: 'string', multiple: true });
const flag = /** @type {const} */ ({ type: 'boolean' });

const syntax = {
  help: { ...flag, short: 'h' },
  connect: { ...text, short: 'c' },
  'token-file': text,
  'ca-file': text,
  private: flag,
  config: texts,
  modules: texts,
  watch: flag,
  engines: texts,
  'engine-option': texts,
  template: text,
  idle: text,
  timeout: { ...text, short: 't' },
  listen: text,
  'tls-cert': text,
  'tls-key': text,
  'allow-plaintext': flag,
  'allow-host': texts,
  'allow-origin': texts,
};
const forDaemon = /** @type {const} */ (['config', 'modules', 'engines', 'engine-option']);
const forListener = /** @type {const} */ (['tls-cert', 'tls-key', 'allow-plaintext', 'allow-host', 'allow-origin']);

const usualIdleMs = 1_800_000;
const longestSeconds = 86_400;

/** @typedef {ReturnType<typeof readOptions>} Options */
/** @typedef {ReturnType<typeof listenerOf>} ListenerOptions */

/** @param {string[]} args */
function parse(args) {
  try {
    return parseArgs({ args, options: syntax }).values;
  } catch (error) {
    throw new Failure(`${messageOf(error)}\nTry 'koine mcp --help'.`);
  }
}

/** @param {string} file */
function readText(file) {
  try {
    return readFileSync(file, 'utf8');
  } catch (error) {
    throw new Failure(`cannot read ${file}: ${messageOf(error)}`);
  }
}

/** @param {string} file */
function readToken(file) {
  const token = readText(file).trim();
  if (!/^\P{Cc}+$/u.test(token)) throw new Failure(`${file} must hold only a token: one line of UTF-8`);
  return token;
}

/**
 * @param {string} name
 * @param {string | undefined} seconds
 */
function milliseconds(name, seconds) {
  if (seconds === undefined) return undefined;
  if (!/^\d*\.?\d+$/.test(seconds) || Number(seconds) > longestSeconds) {
    throw new Failure(`${name} takes a number of seconds up to ${longestSeconds}, not '${seconds}'`);
  }
  return Math.ceil(Number(seconds) * 1000);
}

/** @param {string} origin */
function checkedOrigin(origin) {
  if (/^[a-z][a-z\d+.-]*:\/\/[^/*\s]+$/.test(origin)) return origin;
  throw new Failure(`--allow-origin takes an origin such as https://app.example, not '${origin}'`);
}

/**
 * @param {string} address
 * @param {ReturnType<typeof parse>} given
 */
function listenerOf(address, given) {
  const parts = /^(?:(?<scheme>https?):(?:\/\/)?)?(?:(?:\[(?<six>.+)\]|(?<name>[^:/]+))?:)?(?<port>\d+)$/.exec(address)?.groups;
  if (!parts || Number(parts.port) > 65535) {
    throw new Failure(`--listen takes PORT, HOST:PORT, http:HOST:PORT or https:HOST:PORT, not '${address}'`);
  }
  const { 'tls-cert': cert, 'tls-key': key } = given;
  if (parts.scheme === 'https' ? !cert || !key : cert || key) throw new Failure('https, --tls-cert and --tls-key go together');
  return {
    host: parts.six ?? parts.name ?? '127.0.0.1',
    port: Number(parts.port),
    tls: cert && key ? { cert: readText(cert), key: readText(key) } : undefined,
    allowsPlaintext: given['allow-plaintext'] ?? false,
    hosts: given['allow-host'] ?? [],
    origins: (given['allow-origin'] ?? []).map(checkedOrigin),
  };
}

/** @param {string[]} args */
export function readOptions(args) {
  const given = parse(args);
  const daemonFlags = forDaemon.flatMap((name) => (given[name] ?? []).map((value) => `--${name}=${value}`));
  if (given.watch) daemonFlags.push('--watch');
  const isPrivate = given.private || daemonFlags.length > 0;
  if (isPrivate && given.connect !== undefined) throw new Failure("--connect does not go with a private daemon's options");
  const stray = forListener.find((name) => given[name] !== undefined);
  if (stray && given.listen === undefined) throw new Failure(`--${stray} needs --listen`);

  const { 'token-file': tokenFile, 'ca-file': caFile } = given;
  const listener = given.listen === undefined ? undefined : listenerOf(given.listen, given);
  return {
    wantsHelp: given.help ?? false,
    address: isPrivate ? undefined : (given.connect ?? (process.env.KOINE_ADDRESS || undefined)),
    isPrivate,
    daemonFlags,
    hasConfig: given.config !== undefined,
    tokenFile,
    token: tokenFile === undefined ? process.env.KOINE_TOKEN?.trim() || undefined : readToken(tokenFile),
    authorities: caFile === undefined ? undefined : readText(caFile),
    template: given.template ?? (process.env.KOINE_TEMPLATE || undefined),
    idleMs: (milliseconds('--idle', given.idle) ?? (listener && usualIdleMs)) || undefined,
    timeoutMs: milliseconds('--timeout', given.timeout),
    listener,
  };
}
