// One token's connection to the daemon, and what it offers with that token's rights.
import { setTimeout as sleep } from 'node:timers/promises';

import { InMemoryServerEventBus } from '@modelcontextprotocol/server';

import { NotAllowed, NotFound, PastLimit, ScriptError } from '../js/node.js';
import { report } from './failure.js';
import { evaluateTool } from './tools/evaluate.js';
import { fileTools } from './tools/files.js';
import { functionTool } from './tools/functions.js';
import { toolNames } from './tools/names.js';
import { Watches } from './watches.js';
import { Workspace } from './workspace.js';

/** @import { Client } from '../js/src/index.js' */
/** @import { Daemon } from './daemon.js' */
/** @import { Options } from './options.js' */
/** @import { Description } from './tools/functions.js' */
/** @import { Tool } from './tools/tool.js' */

/**
 * A listing takes a request for each function, which may be more than the token has in one second.
 * @template T
 * @param {() => Promise<T>} ask
 * @returns {Promise<T>}
 */
async function atItsRate(ask) {
  for (;;) {
    try {
      return await ask();
    } catch (error) {
      if (!(error instanceof PastLimit && error.message.includes('max-requests-per-second'))) throw error;
      await sleep(1000);
    }
  }
}

/**
 * Gives nothing for what the token may not see, or a reload has just taken away.
 * @param {Client} client
 * @param {string[]} path
 * @returns {Promise<any>}
 */
const describe = (client, path) =>
  atItsRate(() => client.request('describe', { path })).catch((error) => {
    if (error instanceof NotAllowed || error instanceof NotFound) return undefined;
    // It can still be called, with arguments by position.
    if (error instanceof ScriptError) return { kind: 'function' };
    throw error;
  });

/**
 * @param {Client} client
 * @returns {Promise<Description[]>}
 */
async function moduleFunctions(client) {
  /** @type {(path: string[]) => Promise<string[][]>} */
  const under = async (path) => {
    /** @type {string[]} */
    const names = (await describe(client, path))?.members ?? [];
    return names.toSorted().map((name) => [...path, name]);
  };
  const paths = (await Promise.all((await under([])).map(under))).flat();
  const described = await Promise.all(paths.map(async (path) => ({ ...(await describe(client, path)), path })));
  // A class's instance would be of no use to a client that can hold no object.
  return described.filter(({ kind }) => kind === 'function');
}

export class Account {
  changes = new InMemoryServerEventBus(report);
  /** @type {string[][]} The places in the registry that it may read. */
  readable = [];
  onRevoked = () => {};
  #options;
  #isHere;
  #isConnected = true;
  #seesOutput = false;
  /** @type {Tool[]} */
  #ownTools = [];
  /** @type {Promise<Map<string, Tool>> | undefined} */
  #tools;

  /**
   * @param {Daemon} daemon
   * @param {string | undefined} token
   * @param {Options} options
   */
  static async open(daemon, token, options) {
    /** @type {Account | undefined} */
    let account = undefined;
    const client = await daemon.connect(token, (isUp) => account && account.#onConnection(isUp));
    account = new Account(client, options, daemon.isDefault ?? false);
    await account.#learnRights().catch(async (error) => {
      await client.close();
      throw error;
    });
    return account;
  }

  /**
   * @param {Client} client
   * @param {Options} options
   * @param {boolean} isHere
   */
  constructor(client, options, isHere) {
    this.client = client;
    this.watches = new Watches(client, (uri) => this.changes.publish({ kind: 'resource_updated', uri }));
    this.#options = options;
    this.#isHere = isHere;
  }

  newWorkspace() {
    const { template, idleMs } = this.#options;
    return new Workspace(this.client, { template, idleMs, isHere: this.#isHere });
  }

  /** Asks the daemon anew. */
  tools() {
    const tools = this.#listTools();
    this.#tools = tools;
    tools.catch(() => this.#tools === tools && (this.#tools = undefined));
    return tools;
  }

  /** @param {string} name */
  async tool(name) {
    const own = this.#ownTools.find(({ listing }) => listing.name === name);
    return own ?? (await this.#tools)?.get(name) ?? (await this.tools()).get(name);
  }

  /** Throws unless the token is still good. The daemon hangs up on one that has ended, so a live connection is proof. */
  async confirm() {
    if (this.#isConnected) return;
    await this.client.ping().catch((error) => {
      if (error instanceof NotAllowed) this.onRevoked();
      throw error;
    });
  }

  /** Its workspaces end with it. */
  close() {
    return this.client.close();
  }

  async #learnRights() {
    const { client } = this;
    const { run = false, read = [] } = (await describe(client, []))?.rights ?? {};
    this.readable = read;
    if (run) {
      const status = await atItsRate(() => client.status());
      const languages = status.engines.map((/** @type {{name: string}} */ engine) => engine.name);
      this.#ownTools = [evaluateTool(languages, this.#options.timeoutMs), ...fileTools];
      // Only the main token is told of the process, and only it may read what a module prints.
      this.#seesOutput = 'pid' in status;
    }
    await atItsRate(() => client.subscribe('koine.modules', () => this.#onModulesChanged())).catch((error) => {
      if (!(error instanceof NotAllowed)) throw error;
    });
  }

  async #listTools() {
    const functions = await moduleFunctions(this.client);
    const taken = this.#ownTools.map(({ listing }) => listing.name);
    const names = toolNames(functions.map(({ path }) => path), taken);
    const options = { seesOutput: this.#seesOutput, timeoutMs: this.#options.timeoutMs };
    const tools = [...this.#ownTools, ...functions.map((each, index) => functionTool(names[index], each, options))];
    return new Map(tools.map((tool) => [tool.listing.name, tool]));
  }

  #onModulesChanged() {
    this.#tools = undefined;
    this.changes.publish({ kind: 'tools_list_changed' });
  }

  /** @param {boolean} isUp */
  #onConnection(isUp) {
    this.#isConnected = isUp;
    // A daemon that has started again may have other modules.
    if (isUp) this.#onModulesChanged();
    // So that a token's open streams end with it. Any other failure is for its next request to meet.
    else this.confirm().catch(() => {});
  }
}
