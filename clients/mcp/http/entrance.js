// Letting bearer tokens in. Each has a connection of its own to the daemon, which holds it to its rights.
import { KoineError, NotAllowed } from '../../js/node.js';
import { Account } from '../account.js';
import { digestOf } from '../daemon.js';
import { report } from '../failure.js';
import { Endpoint } from './endpoint.js';
import { Pool } from './pool.js';
import { Refusal } from './refusal.js';

/** @import { Daemon } from '../daemon.js' */
/** @import { Options } from '../options.js' */

const mostTokens = 1024;
const longestToken = 1024;

/** @param {string | undefined} header */
function bearerIn(header = '') {
  const bytes = Buffer.from(/^Bearer +(\S.*)$/i.exec(header)?.[1] ?? '', 'latin1');
  const token = bytes.toString().trim();
  if (!token || bytes.length > longestToken) throw new Refusal(401, 'send a token, as in Authorization: Bearer TOKEN');
  return token;
}

export class Entrance {
  /** @type {Pool<Endpoint>} By the digest of the token, so the time of a lookup tells nothing of any token. */
  #endpoints = new Pool(mostTokens);
  /** @type {Map<string, Promise<void>>} */
  #entering = new Map();
  #daemon;
  #options;

  /**
   * @param {Daemon} daemon
   * @param {Options} options
   */
  constructor(daemon, options) {
    this.#daemon = daemon;
    this.#options = options;
  }

  /**
   * @param {string | undefined} authorization
   * @param {Promise<unknown>} over
   * @returns {Promise<Endpoint>}
   */
  async admit(authorization, over) {
    const token = bearerIn(authorization);
    const key = digestOf(token).toString('hex');
    try {
      for (;;) {
        const endpoint = this.#endpoints.use(key, over);
        await endpoint?.account.confirm();
        if (endpoint) return endpoint;
        await this.#entering.getOrInsertComputed(key, () => this.#enter(key, token).finally(() => this.#entering.delete(key)));
      }
    } catch (error) {
      if (error instanceof NotAllowed) throw new Refusal(401, 'the token is wrong, or has ended');
      if (!(error instanceof KoineError)) throw error;
      // The cause names the daemon's address, which is not for whoever asks.
      report(error);
      throw new Refusal(503, 'the daemon cannot check the token now');
    }
  }

  close() {
    return this.#endpoints.close();
  }

  /**
   * @param {string} key
   * @param {string} token
   */
  async #enter(key, token) {
    const account = await Account.open(this.#daemon, token, this.#options);
    const endpoint = new Endpoint(account, this.#options.idleMs);
    if (!this.#endpoints.add(key, endpoint)) {
      await endpoint.close();
      throw new Refusal(503, `${mostTokens} tokens are in use`);
    }
    account.onRevoked = () => void this.#endpoints.remove(key);
  }
}
