// A running request's output, displays and input. A handler that throws fails and stops its request.
import { writeBytes } from './values.js';

/** @import { Link } from './link.js' */
/** @import { Request } from './request.js' */

/**
 * @param {Link} link
 * @param {Request} request
 * @param {unknown} error
 */
function abandon(link, request, error) {
  link.cancel(request);
  request.fail(error);
}

/**
 * @param {Link} link
 * @param {number} id
 * @param {(request: Request) => unknown} handle
 */
function deliver(link, id, handle) {
  const request = link.pending.get(id);
  if (!request || request.done) return;
  try {
    handle(request);
  } catch (error) {
    abandon(link, request, error);
  }
}

/**
 * @param {Link} link
 * @param {{request: number, stream: 'stdout' | 'stderr', text: string}} output
 */
export function print(link, { request, stream, text }) {
  deliver(link, request, ({ options }) => options.onOutput?.(text, stream));
}

/**
 * @param {Link} link
 * @param {{request: number, data: any}} shown
 */
export function display(link, { request, data }) {
  deliver(link, request, ({ options, read }) =>
    options.onDisplay ? options.onDisplay(read(data)) : options.onOutput?.(`${data['text/plain']}\n`, 'stdout'),
  );
}

/**
 * @param {Link} link
 * @param {{id: unknown, params: {request: number, prompt: string, password: boolean}}} question
 */
export async function answerInput(link, { id, params }) {
  const request = link.pending.get(params.request);
  try {
    const line = (request?.done ? null : await request?.options.onInput?.(params.prompt, params.password)) ?? null;
    const isBytes = line instanceof Uint8Array;
    if (line !== null && typeof line !== 'string' && !isBytes) {
      throw new TypeError(`onInput gave a ${typeof line}, not a string, bytes or null`);
    }
    const result = isBytes ? writeBytes(line) : JSON.stringify(line);
    link.write(`{"jsonrpc":"2.0","id":${JSON.stringify(id)},"result":${result}}`);
  } catch (error) {
    // The stop ends the script's wait. An answer could reach it first, and let it go on.
    if (request) abandon(link, request, error);
  }
}
