// All that one token has over HTTP: its sessions, and the workspace of its requests that have none.
import { randomUUID } from 'node:crypto';

import {
  createMcpHandler,
  isInitializeRequest,
  isLegacyRequest,
  WebStandardStreamableHTTPServerTransport,
} from '@modelcontextprotocol/server';

import { longestMessage, makeLastingServer, makeServer } from '../server.js';
import { listensToResources } from '../watches.js';
import { Pool } from './pool.js';
import { Refusal } from './refusal.js';

/** @import { Account } from '../account.js' */

const mostSessions = 64;
const limits = { maxRequestBodySize: longestMessage };

export class Endpoint {
  /** @type {Pool<{transport: WebStandardStreamableHTTPServerTransport, close(): Promise<void>}>} */
  #sessions;
  #sessionless;

  /**
   * @param {Account} account
   * @param {number | undefined} idleMs
   */
  constructor(account, idleMs) {
    this.account = account;
    // A session outlasts its workspace, so that a call can say what became of that.
    this.#sessions = new Pool(mostSessions, idleMs && Math.max(2 * idleMs, 3_600_000));
    const workspace = account.newWorkspace();
    this.#sessionless = createMcpHandler(() => makeServer(account, workspace), {
      ...limits,
      legacy: 'reject',
      bus: account.changes,
    });
  }

  /**
   * @param {Request} request
   * @param {Promise<unknown>} over Settles when the response has ended, in any way.
   */
  async fetch(request, over) {
    // The SDK has the answer to a body that is no JSON.
    const parsedBody = await request.clone().json().catch(() => undefined);
    if (await isLegacyRequest(request, parsedBody, limits)) return this.#inSession(request, parsedBody, over);
    if (listensToResources(parsedBody)) void over.then(await this.account.watches.holdForListen(parsedBody));
    return this.#sessionless.fetch(request, { parsedBody });
  }

  async close() {
    await Promise.all([this.#sessions.close(), this.#sessionless.close()]);
    await this.account.close();
  }

  /**
   * @param {Request} request
   * @param {unknown} parsedBody
   * @param {Promise<unknown>} over
   */
  async #inSession(request, parsedBody, over) {
    const id = request.headers.get('mcp-session-id');
    if (id !== null) {
      const session = this.#sessions.use(id, over);
      return session?.transport.handleRequest(request, { parsedBody }) ?? new Refusal(404, 'there is no such session').response();
    }
    if (isInitializeRequest(parsedBody)) return this.#startSession(request, parsedBody, over);
    if (request.method !== 'POST' || parsedBody === undefined) return this.#sessionless.fetch(request);
    return new Refusal(400, 'this revision needs the Mcp-Session-Id that initialize gave').response();
  }

  /**
   * @param {Request} request
   * @param {unknown} parsedBody
   * @param {Promise<unknown>} over
   */
  async #startSession(request, parsedBody, over) {
    const id = randomUUID();
    const workspace = this.account.newWorkspace();
    const server = makeLastingServer(this.account, workspace, 'legacy');
    const transport = new WebStandardStreamableHTTPServerTransport({
      ...limits,
      sessionIdGenerator: () => id,
      onsessionclosed: () => this.#sessions.remove(id),
    });
    const close = () => server.close().then(() => workspace.close());
    await server.connect(transport);
    if (!this.#sessions.add(id, { transport, close })) {
      await close();
      return new Refusal(429, `this token has ${mostSessions} sessions in use`).response();
    }
    this.#sessions.use(id, over);
    const response = await transport.handleRequest(request, { parsedBody });
    if (!response.ok) await this.#sessions.remove(id);
    return response;
  }
}
