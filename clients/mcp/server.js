// The protocol's requests, for either revision and either transport.
import { ProtocolError, ProtocolErrorCode, Server } from '@modelcontextprotocol/server';

import manifest from '../js/package.json' with { type: 'json' };
import { report } from './failure.js';
import { completePath, listResources, readResource, template } from './resources.js';
import { runTool } from './tools/tool.js';

/** @import { ServerContext } from '@modelcontextprotocol/server' */
/** @import { Account } from './account.js' */
/** @import { Workspace } from './workspace.js' */

export const longestMessage = 32 * 2 ** 20;

const capabilities = { tools: { listChanged: true }, resources: { subscribe: true }, completions: {}, logging: {} };
const instructions =
  'Koine runs JavaScript, Python, Ruby and PHP side by side. The functions of its modules are tools, ' +
  'and the values in its registry, `shared`, are resources.';

/** After so many pieces of output, a call tells of one a second. Its result has the rest. */
const promptNotices = 20;
const longestNotice = 1000;

/**
 * Tells of a call's output while it runs: as log messages, and as progress where the client asked for that.
 * @param {ServerContext} context
 * @returns {(text: string, stream: string) => void}
 */
function narrator({ mcpReq }) {
  const progressToken = mcpReq._meta?.progressToken;
  let progress = 0;
  let lastAt = 0;
  return (text, stream) => {
    const message = text.slice(0, longestNotice).trimEnd().toWellFormed();
    if (!message || (progress >= promptNotices && performance.now() < lastAt + 1000)) return;
    [progress, lastAt] = [progress + 1, performance.now()];
    // These fail only once the client has gone.
    mcpReq.log(stream === 'stderr' ? 'warning' : 'info', message, stream).catch(() => {});
    if (progressToken === undefined) return;
    mcpReq.notify({ method: 'notifications/progress', params: { progressToken, progress, message } }).catch(() => {});
  };
}

/**
 * A server for one request of the current revision over HTTP.
 * @param {Account} account
 * @param {Workspace} workspace
 */
export function makeServer(account, workspace) {
  const { client } = account;
  const server = new Server({ name: 'koine', title: 'Koine', version: manifest.version }, { capabilities, instructions });

  server.setRequestHandler('tools/list', async () => ({ tools: (await account.tools.list()).map((tool) => tool.listing) }));
  server.setRequestHandler('tools/call', async ({ params }, context) => {
    const tool = await account.tools.find(params.name);
    if (!tool) throw new ProtocolError(ProtocolErrorCode.InvalidParams, `there is no tool named '${params.name}'`);
    const narrate = narrator(context);
    return runTool(tool, params.arguments ?? {}, { client, workspace, signal: context.mcpReq.signal, narrate });
  });

  server.setRequestHandler('resources/list', async () => ({ resources: await listResources(client, account.readable) }));
  server.setRequestHandler('resources/templates/list', () => ({ resourceTemplates: [template] }));
  server.setRequestHandler('resources/read', async ({ params }, { mcpReq: { signal } }) => ({
    contents: [await readResource(client.options({ signal }), params.uri)],
  }));
  server.setRequestHandler('completion/complete', async ({ params: { ref, argument } }) => {
    const isPath = ref.type === 'ref/resource' && ref.uri === template.uriTemplate;
    return { completion: isPath ? await completePath(client, account.readable, argument.value) : { values: [] } };
  });
  return server;
}

/**
 * A server that lasts, on standard input or for a session, and so sends the notices of changes itself.
 * @param {Account} account
 * @param {Workspace} workspace
 * @param {'legacy' | 'modern'} era
 */
export function makeLastingServer(account, workspace, era) {
  const server = makeServer(account, workspace);
  /** @type {Map<string, Promise<() => void>>} */
  const subscriptions = new Map();

  /** @param {string} uri */
  function unsubscribe(uri) {
    subscriptions.get(uri)?.then(
      (release) => release(),
      () => {},
    );
    subscriptions.delete(uri);
  }

  server.setRequestHandler('resources/subscribe', async ({ params: { uri } }) => {
    await subscriptions
      .getOrInsertComputed(uri, () => account.watches.hold(uri))
      .catch((error) => {
        subscriptions.delete(uri);
        throw error;
      });
    return {};
  });
  server.setRequestHandler('resources/unsubscribe', ({ params: { uri } }) => {
    unsubscribe(uri);
    return {};
  });

  const stopHearing = account.changes.subscribe((event) => {
    if (event.kind === 'tools_list_changed') server.sendToolListChanged().catch(report);
    // In the current revision the SDK knows who listens to what.
    if (event.kind === 'resource_updated' && (era === 'modern' || subscriptions.has(event.uri))) {
      server.sendResourceUpdated({ uri: event.uri }).catch(report);
    }
  });
  server.onclose = () => {
    stopHearing();
    [...subscriptions.keys()].forEach(unsubscribe);
  };
  return server;
}
