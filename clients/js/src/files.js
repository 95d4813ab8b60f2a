// Whole files, in parts that fit a message.
import { NotConvertible } from './errors.js';

/** @import { FileData, Methods } from './index.js' */

const partBytes = 1 << 20;

/**
 * @param {Methods} client
 * @param {string} path
 * @returns {AsyncGenerator<Uint8Array, void>}
 */
export async function* readParts(client, path) {
  for (let offset = 0; ; offset += partBytes) {
    const part = await client.request('file.read', { path, offset, length: partBytes });
    if (part.length) yield part;
    if (part.length < partBytes) return;
  }
}

/**
 * @param {Methods} client
 * @param {string} path
 */
export async function readFile(client, path) {
  const parts = [];
  for await (const part of readParts(client, path)) parts.push(part);
  const whole = new Uint8Array(parts.reduce((size, part) => size + part.length, 0));
  let offset = 0;
  for (const part of parts) {
    whole.set(part, offset);
    offset += part.length;
  }
  return whole;
}

/**
 * @param {any} data
 * @returns {AsyncGenerator<Uint8Array, void>}
 */
async function* partsOf(data) {
  if (typeof data === 'string') {
    if (/\p{Surrogate}/u.test(data)) throw new NotConvertible('text with a lone surrogate cannot be written as UTF-8');
    yield* partsOf(new TextEncoder().encode(data));
  } else if (data instanceof ArrayBuffer) {
    yield* partsOf(new Uint8Array(data));
  } else if (ArrayBuffer.isView(data)) {
    const bytes = new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
    for (let start = 0; start < bytes.length; start += partBytes) yield bytes.subarray(start, start + partBytes);
  } else if (data instanceof Blob) {
    for (let start = 0; start < data.size; start += partBytes) {
      yield new Uint8Array(await data.slice(start, start + partBytes).arrayBuffer());
    }
  } else if (data?.[Symbol.asyncIterator] || data?.[Symbol.iterator]) {
    for await (const piece of data) yield* partsOf(piece);
  } else {
    throw new TypeError(`a file is written from text, bytes, a Blob or a stream of these, not from ${typeof data}`);
  }
}

/**
 * @param {Methods} client
 * @param {string} path
 * @param {FileData} data
 */
export async function writeFile(client, path, data) {
  // Several parts go to a draft, which takes the file's place once it is whole.
  const draft = `${path.slice(0, path.lastIndexOf('/') + 1)}.koine-${crypto.getRandomValues(new BigUint64Array(1))[0]}`;
  /** @type {Uint8Array | undefined} */
  let held;
  let size = 0;
  /** @param {Uint8Array} part */
  function append(part) {
    size += part.length;
    return client.request('file.write', { path: draft, data: part, offset: size - part.length, mode: 0o600 });
  }
  try {
    for await (const part of partsOf(data)) {
      if (held) await append(held);
      held = new Uint8Array(part); // Its source may use the buffer again.
    }
    held ??= new Uint8Array();
    if (!size) return void (await client.request('file.write', { path, data: held }));
    await append(held);
    await client.request('file.move', { path: draft, to: path, as_write: true });
  } catch (error) {
    if (size) await client.options({ signal: undefined }).request('file.remove', { path: draft }).catch(() => {});
    throw error;
  }
}
