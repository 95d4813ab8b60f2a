// Stands in for koined in the scenario tests: relay.mjs TRANSPORT --listen unix:PATH FLAG...
// Each line from a client of PATH reaches a real daemon over TRANSPORT, untouched.
import net from 'node:net';

import { bearer, call, Daemon, listenOn, makeCertificate, makeFolder, tlsFlags, token } from './support.mjs';
import { framed, openPosts, openSocket, openWebSocket } from './transports.mjs';

const [transport, , address, ...flags] = process.argv.slice(2);
const folder = makeCertificate(makeFolder({}, process.cwd()));
const listeners = [...listenOn('tcp', 'tls', 'http', 'https'), '--listen', 'tcp:[::1]:0?framing=lsp'];
const daemon = await Daemon.start({ after() {} }, [...listeners, ...tlsFlags, ...flags], { folder });
daemon.ended.then(() => process.stderr.write(daemon.log, () => process.exit(1)));

async function withAuth(open, listener, receive) {
  let admitted = false;
  const channel = await open(listener, (message) => (admitted ? receive(message) : (admitted = true)));
  channel.send(JSON.stringify(call('auth', 'auth', { token })));
  return channel;
}

let clients = 0;

/** A named workspace stands in for the client's private one, so it is kept out of `workspace.list`. */
const posts = (scheme) => (receive) => {
  const hide = (message) => receive(message.replace(/\{"name":"!relay \d+"[^}]*\},?/g, ''));
  return openPosts(daemon.listener(scheme), hide, { ...bearer(), 'Koine-Workspace': `!relay ${++clients}` });
};

const openers = {
  tcp: (receive) => withAuth(openSocket, daemon.listener('tcp'), receive),
  tls: (receive) => withAuth(openSocket, daemon.listener('tls'), receive),
  ipv6_lsp: (receive) => withAuth(openSocket, daemon.listener('tcp', '?framing=lsp'), receive),
  ws: (receive) => withAuth(openWebSocket, daemon.listener('http'), receive),
  wss: (receive) => openWebSocket(daemon.listener('https'), receive, { headers: bearer() }),
  http: posts('http'),
  https: posts('https'),
  stdio(receive) {
    const { process: child } = new Daemon(folder, ['--listen', 'stdio', ...flags]);
    return framed(child.stdout.removeAllListeners('data'), child.stdin, 'lines', receive);
  },
};

net
  .createServer((socket) => {
    const far = Promise.resolve(openers[transport]((message) => (message === null ? socket.end() : near.send(message))));
    const near = framed(socket, socket, 'lines', (line) => far.then((channel) => (line === null ? channel.close() : channel.send(line))));
  })
  .listen(address.slice('unix:'.length));
