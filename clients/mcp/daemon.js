// Finding the daemon as the koine command does, and connecting with the rights of a token.
import { createHash, randomUUID, timingSafeEqual } from 'node:crypto';
import { setDefaultCACertificates } from 'node:tls';

import { connect, ConnectionFailed, NotAllowed } from '../js/node.js';
import { Failure } from './failure.js';
import { startPrivateDaemon } from './private_daemon.js';

/** @import { Client } from '../js/src/index.js' */
/** @import { Options } from './options.js' */

/**
 * @typedef {object} Daemon
 * @property {(token: string | undefined, onConnection: (up: boolean) => void) => Promise<Client>} connect
 * @property {string} [token] What the one client on standard input shows.
 * @property {boolean} [isDefault] It is the user's own, at the default socket.
 * @property {Promise<string>} [ending] Says how a private daemon ended.
 * @property {() => Promise<void>} [stop]
 */

const needsToken = '--listen needs a token: give --token-file or set KOINE_TOKEN';

/** @param {string} token */
export const digestOf = (token) => createHash('sha256').update(token).digest();

/**
 * @param {string | undefined} address
 * @returns {Daemon['connect']}
 */
const connector = (address) => (token, onConnection) => connect(address, { token, onConnection });

/**
 * Whoever reaches a Unix socket has every right, so over HTTP only one token may, and it is checked here. The daemon is
 * shown it too, and so refuses a scoped one that would not be held to its scope.
 * @param {string | undefined} address
 * @param {Options} options
 * @returns {Promise<Daemon>}
 */
async function onUnixSocket(address, { listener, token, tokenFile }) {
  const shown = listener || tokenFile ? token : undefined;
  const trial = await connect(address, { token: shown }).catch((error) => {
    if (!(error instanceof NotAllowed)) throw error;
    throw new Failure("a Unix socket takes only the daemon's main token; for any other, --connect to a network address");
  });
  await trial.close();
  if (!listener) return { connect: connector(address) };
  if (!token) throw new Failure(needsToken);
  return {
    async connect(bearer = '', onConnection) {
      if (!timingSafeEqual(digestOf(bearer), digestOf(token))) throw new NotAllowed('the token is wrong');
      return connect(address, { onConnection });
    },
  };
}

/**
 * @param {Options} options
 * @returns {Promise<Daemon>}
 */
async function privateDaemon({ listener, token, tokenFile, daemonFlags, hasConfig }) {
  if (listener && !token && !hasConfig) throw new Failure(needsToken);
  const flags = listener && tokenFile ? [...daemonFlags, `--token-file=${tokenFile}`] : daemonFlags;
  // On standard input a token is one of the configuration's, and nobody needs the main one.
  const mainToken = listener ? token : randomUUID();
  const { address, ...life } = await startPrivateDaemon(flags, mainToken, Boolean(listener || tokenFile));
  return { ...life, connect: connector(address), token: tokenFile && token };
}

/**
 * @param {Options} options
 * @returns {Promise<Daemon>}
 */
export async function findDaemon(options) {
  const { address, token, authorities } = options;
  if (authorities) setDefaultCACertificates([authorities]);
  if (options.isPrivate) return privateDaemon(options);
  if (address?.startsWith('unix:')) return onUnixSocket(address, options);
  if (address !== undefined) {
    if (!/^(tcp|tls|https?|wss?):.+:\d+/.test(address)) throw new Failure(`'${address}' is no address of a daemon`);
    if (!token && !options.listener) throw new Failure(`${address} needs a token: give --token-file or set KOINE_TOKEN`);
    return { connect: connector(address), token };
  }
  try {
    return { ...(await onUnixSocket(undefined, options)), isDefault: true };
  } catch (error) {
    if (!(error instanceof ConnectionFailed)) throw error;
    return privateDaemon(options);
  }
}
