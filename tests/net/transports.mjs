// Every transport as the same thing: {send(text), close()}, with a function that gets each message and then null.
import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import net from 'node:net';
import tls from 'node:tls';
import WebSocket from 'ws';

export function framed(input, output, framing, receive) {
  let unread = Buffer.alloc(0);
  const next = () => {
    const end = unread.indexOf(framing === 'lsp' ? '\r\n\r\n' : '\n');
    if (end < 0) return undefined;
    const start = framing === 'lsp' ? end + 4 : 0;
    const stop = framing === 'lsp' ? start + Number(/\d+/.exec(unread.subarray(0, end))[0]) : end;
    if (unread.length < stop) return undefined;
    const message = unread.subarray(start, stop).toString();
    unread = unread.subarray(framing === 'lsp' ? stop : stop + 1);
    return message;
  };
  input.on('data', (bytes) => {
    unread = Buffer.concat([unread, bytes]);
    for (let message; (message = next()) !== undefined; ) receive(message);
  });
  for (const stream of [input, output]) stream.on('error', () => {});
  input.on('close', () => receive(null));
  return {
    socket: output,
    send: (text) => output.write(framing === 'lsp' ? `Content-Length: ${Buffer.byteLength(text)}\r\n\r\n${text}` : `${text}\n`),
    close: () => output.destroy(),
  };
}

export async function openSocket({ scheme, host, port, framing, ca }, receive, options) {
  const socket = (scheme === 'tls' ? tls : net).connect({ host, port, ca, noDelay: true, ...options });
  await once(socket, scheme === 'tls' ? 'secureConnect' : 'connect');
  return framed(socket, socket, framing, receive);
}

export async function openWebSocket({ url, ca }, receive, options) {
  const socket = new WebSocket(`${url.replace('http', 'ws')}/rpc`, { ca, ...options });
  socket.on('message', (data) => receive(data.toString()));
  socket.on('close', () => receive(null));
  await once(socket, 'open');
  socket.on('error', () => {});
  return { socket, send: (text) => socket.send(text), close: () => socket.close() };
}

export async function fetchFrom({ url, scheme, ca }, path, { body, ...options } = {}) {
  const request = (scheme === 'https' ? https : http).request(url + path, { ca, method: body === undefined ? 'GET' : 'POST', ...options });
  const [response] = await once(request.end(body && Buffer.from(body)), 'response');
  const text = Buffer.concat(await response.toArray()).toString();
  return { status: response.statusCode, headers: response.headers, text, reused: request.reusedSocket };
}

export function openPosts(listener, receive, headers) {
  const send = async (body) => {
    const { text } = await fetchFrom(listener, '/rpc', { body, headers });
    if (text) receive(text);
  };
  return { send, close() {} };
}
