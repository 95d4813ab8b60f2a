// The tools that one token has.
import { setTimeout as sleep } from 'node:timers/promises';

import { NotAllowed, NotFound, PastLimit, ScriptError } from '../../js/node.js';
import { evaluateTool } from './evaluate.js';
import { fileTools } from './files.js';
import { functionTool } from './functions.js';
import { toolNames } from './names.js';

/** @import { InMemoryServerEventBus } from '@modelcontextprotocol/server' */
/** @import { Client } from '../../js/src/index.js' */
/** @import { Description } from './functions.js' */
/** @import { Tool } from './tool.js' */

const pollMs = 5000;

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
export const describe = (client, path) =>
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

export class Catalog {
  #client;
  #changes;
  #timeoutMs;
  #seesOutput = false;
  /** @type {Tool[]} */
  #own = [];
  /** @type {Map<string, Tool>} The functions as last listed. */
  #functions = new Map();
  /** @type {string | undefined} */
  #listed;
  /** Counts the changes of modules, so that a listing which one has overtaken is not kept. */
  #edition = 0;
  /** @type {NodeJS.Timeout | undefined} For a token that may not hear of reloads. */
  #polling;

  /**
   * @param {Client} client
   * @param {InMemoryServerEventBus} changes
   * @param {number | undefined} timeoutMs
   */
  constructor(client, changes, timeoutMs) {
    this.#client = client;
    this.#changes = changes;
    this.#timeoutMs = timeoutMs;
  }

  /** @param {boolean} runsCode */
  async open(runsCode) {
    const client = this.#client;
    if (runsCode) {
      const status = await atItsRate(() => client.status());
      const languages = status.engines.map((/** @type {{name: string}} */ engine) => engine.name);
      this.#own = [evaluateTool(languages, this.#timeoutMs), ...fileTools];
      // Only the main token is told of the process, and only it may read what a module prints.
      this.#seesOutput = 'pid' in status;
    }
    try {
      await atItsRate(() => client.subscribe('koine.modules', () => this.announce()));
    } catch (error) {
      if (!(error instanceof NotAllowed)) throw error;
      // The token's own requests report a daemon that is away.
      this.#polling = setInterval(() => this.#changes.listenerCount > 0 && this.list().catch(() => {}), pollMs);
    }
  }

  close() {
    clearInterval(this.#polling);
  }

  /** Tells clients that the modules have changed. */
  announce() {
    this.#edition++;
    this.#functions = new Map();
    this.#changes.publish({ kind: 'tools_list_changed' });
  }

  /** Asks the daemon anew. */
  async list() {
    const edition = this.#edition;
    const described = await moduleFunctions(this.#client);
    const names = toolNames(
      described.map(({ path }) => path),
      this.#own.map(({ listing }) => listing.name),
    );
    const functions = described.map((description, index) => this.#toolOf(names[index], description));
    if (edition === this.#edition) this.#keep(functions);
    return [...this.#own, ...functions];
  }

  /** @param {string} name */
  async find(name) {
    /** @param {Tool} tool */
    const isNamed = (tool) => tool.listing.name === name;
    const known = this.#own.find(isNamed) ?? this.#functions.get(name);
    if (!known) return (await this.list()).find(isNamed);
    if (!this.#polling || !known.path) return known;
    // A reload since the last look may have moved its parameters.
    const description = await describe(this.#client, known.path);
    return description && this.#toolOf(name, { ...description, path: known.path });
  }

  /**
   * @param {string} name
   * @param {Description} description
   */
  #toolOf(name, description) {
    return functionTool(name, description, { seesOutput: this.#seesOutput, timeoutMs: this.#timeoutMs });
  }

  /** @param {Tool[]} functions */
  #keep(functions) {
    const listed = JSON.stringify(functions.map(({ listing }) => listing));
    if (this.#polling && listed !== (this.#listed ?? listed)) this.announce();
    this.#listed = listed;
    this.#functions = new Map(functions.map((tool) => [tool.listing.name, tool]));
  }
}
