// One token's connection to the daemon, and what it offers with that token's rights.
import { InMemoryServerEventBus } from '@modelcontextprotocol/server';

import { NotAllowed } from '../js/node.js';
import { report } from './failure.js';
import { Catalog, describe } from './tools/catalog.js';
import { Watches } from './watches.js';
import { Workspace } from './workspace.js';

/** @import { Client } from '../js/src/index.js' */
/** @import { Daemon } from './daemon.js' */
/** @import { Options } from './options.js' */

export class Account {
  changes = new InMemoryServerEventBus(report);
  /** @type {string[][]} The places in the registry that it may read. */
  readable = [];
  onRevoked = () => {};
  #workspaceOptions;
  #isConnected = true;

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
    try {
      const { run = false, read = [] } = (await describe(client, []))?.rights ?? {};
      account.readable = read;
      await account.tools.open(run);
    } catch (error) {
      await account.close();
      throw error;
    }
    return account;
  }

  /**
   * @param {Client} client
   * @param {Options} options
   * @param {boolean} isHere
   */
  constructor(client, { template, idleMs, timeoutMs }, isHere) {
    this.client = client;
    this.tools = new Catalog(client, this.changes, timeoutMs);
    this.watches = new Watches(client, (uri) => this.changes.publish({ kind: 'resource_updated', uri }));
    this.#workspaceOptions = { template, idleMs, isHere };
  }

  newWorkspace() {
    return new Workspace(this.client, this.#workspaceOptions);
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
    this.tools.close();
    return this.client.close();
  }

  /** @param {boolean} isUp */
  #onConnection(isUp) {
    this.#isConnected = isUp;
    // A daemon that has started again may have other modules.
    if (isUp) this.tools.announce();
    // So that a token's open streams end with it. Any other failure is for its next request to meet.
    else this.confirm().catch(() => {});
  }
}
