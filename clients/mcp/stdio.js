// Serving one client on standard input and output.
import { serveStdio, StdioServerTransport } from '@modelcontextprotocol/server/stdio';

import { Account } from './account.js';
import { report } from './failure.js';
import { longestMessage, makeLastingServer } from './server.js';
import { listensToResources } from './watches.js';

/** @import { Daemon } from './daemon.js' */
/** @import { Service } from './main.js' */
/** @import { Options } from './options.js' */
/** @import { Watches } from './watches.js' */

/**
 * Observes the resources of each `subscriptions/listen` before the SDK acknowledges it, until it is cancelled.
 * @param {StdioServerTransport} transport
 * @param {Watches} watches
 */
function watchForListeners(transport, watches) {
  const deliver = transport.onmessage;
  /** @type {Map<unknown, () => void>} */
  const releases = new Map();
  /** @param {unknown} id */
  const release = (id) => {
    releases.get(id)?.();
    releases.delete(id);
  };
  let earlier = Promise.resolve();
  transport.onmessage = (/** @type {any} */ message) => {
    earlier = earlier.then(async () => {
      if (message.method === 'notifications/cancelled') release(message.params?.requestId);
      if (listensToResources(message)) {
        release(message.id);
        releases.set(message.id, await watches.holdForListen(message));
      }
      deliver?.(message);
    });
  };
}

/** @param {Error} error The SDK's lists how the line fails each kind of message. */
const onerror = (error) => report(error.name === 'ZodError' ? 'skipped a line that is no JSON-RPC message' : error);

/**
 * @param {Daemon} daemon
 * @param {Options} options
 * @returns {Promise<Service>}
 */
export async function serve(daemon, options) {
  const account = await Account.open(daemon, daemon.token, options);
  const workspace = account.newWorkspace();
  const transport = new StdioServerTransport(process.stdin, process.stdout, { maxBufferSize: longestMessage });
  const served = serveStdio(({ era }) => makeLastingServer(account, workspace, era), { transport, onerror });
  watchForListeners(transport, account.watches);
  const { onclose } = transport;
  return {
    finished: new Promise((resolve) => (transport.onclose = () => resolve(onclose?.()))),
    async close() {
      await served.close();
      await account.close();
    },
  };
}
