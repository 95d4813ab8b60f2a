// The tools for the workspace's files.
import { base64Of, bytesOf } from '../json.js';
import { imageTypeOf, mostMediaBytes } from '../media.js';
import { ToolError } from './tool.js';
import { mostCharacters } from './transcript.js';

/** @import { Client } from '../../js/src/index.js' */
/** @import { Tool } from './tool.js' */

const mostRows = 1000;
const path = { type: 'string', description: "Relative to the workspace's folder" };
const count = { type: 'integer', minimum: 0, maximum: Number.MAX_SAFE_INTEGER };

/**
 * @param {Uint8Array} bytes
 * @param {boolean} goesOn Whether the last character may be unfinished, and is then left out.
 */
function textOf(bytes, goesOn) {
  if (bytes.includes(0)) return undefined;
  try {
    return new TextDecoder('utf-8', { fatal: true, ignoreBOM: true }).decode(bytes, { stream: goesOn });
  } catch {
    return undefined;
  }
}

/**
 * Reads one byte more than `length`, which tells whether the file goes on.
 * @param {Client} inside
 * @param {{path: string, offset?: number, length?: number}} args
 */
async function readPart(inside, { path, offset = 0, length }) {
  /** @type {(most: number) => Promise<Uint8Array>} */
  const read = (most) => inside.request('file.read', { path, offset, length: most + 1 });
  let most = length ?? mostCharacters;
  let bytes = await read(most);
  const image = offset === 0 && length === undefined ? imageTypeOf(bytes) : undefined;
  if (image && bytes.length > most) bytes = await read((most = mostMediaBytes));
  if (image && bytes.length > most) {
    throw new ToolError(`the image has more than ${most} bytes; scale it down, or read it in parts with offset and length`);
  }
  return { image, bytes: bytes.subarray(0, most), goesOn: bytes.length > most };
}

/** @type {Tool} */
const readFile = {
  listing: {
    name: 'read_file',
    title: 'Read a file',
    description:
      "Reads a file of evaluate's workspace. UTF-8 comes as text, a PNG, JPEG, GIF or WebP file as an image, " +
      'and any other as base64. A notice says where a long file goes on.',
    inputSchema: {
      type: 'object',
      properties: {
        path,
        offset: { ...count, description: 'The byte to start at' },
        length: { ...count, minimum: 4, maximum: 2 ** 20, description: `The most bytes to read. Default: ${mostCharacters}` },
      },
      required: ['path'],
      additionalProperties: false,
    },
    annotations: { readOnlyHint: true, openWorldHint: false },
  },
  async run(args, { workspace, signal, transcript }) {
    const { image, bytes, goesOn } = await workspace.use(signal, (inside) => readPart(inside, args));
    if (image) return transcript.attach({ type: 'image', mimeType: image, data: base64Of(bytes) });
    const text = textOf(bytes, goesOn);
    if (text === undefined) {
      const uri = `koine://file/${encodeURIComponent(args.path)}`;
      transcript.attach({ type: 'resource', resource: { uri, mimeType: 'application/octet-stream', blob: base64Of(bytes) } });
      const start = bytes.subarray(0, 4).findIndex((byte) => byte >> 6 !== 0b10);
      if (args.offset && start > 0 && textOf(bytes.subarray(start), goesOn)) {
        transcript.say(`[this is base64, since it starts inside a character: the text goes on at offset ${args.offset + start}]`);
      }
    } else {
      transcript.say(text);
    }
    const next = (args.offset ?? 0) + (text === undefined ? bytes.length : Buffer.byteLength(text));
    if (goesOn) transcript.say(`[… truncated: the file goes on at offset ${next} …]`);
  },
};

/** @param {{content: string, encoding?: string}} args */
function contentOf({ content, encoding }) {
  if (!content.isWellFormed()) throw new ToolError('the content has a lone surrogate, which UTF-8 cannot hold');
  try {
    return encoding === 'base64' ? bytesOf(content) : Buffer.from(content);
  } catch {
    throw new ToolError('the content is not base64');
  }
}

/** @type {Tool} */
const writeFile = {
  listing: {
    name: 'write_file',
    title: 'Write a file',
    description: "Writes a file in evaluate's workspace, and makes its folders. With no offset it replaces the file.",
    inputSchema: {
      type: 'object',
      properties: {
        path,
        content: { type: 'string', description: 'Text, or binary data in base64' },
        encoding: { type: 'string', enum: ['utf-8', 'base64'], default: 'utf-8' },
        offset: { ...count, description: 'The byte to write at, keeping the rest of the file' },
      },
      required: ['path', 'content'],
      additionalProperties: false,
    },
    annotations: { idempotentHint: true, openWorldHint: false },
  },
  async run(args, { workspace, signal, transcript }) {
    const data = contentOf(args);
    await workspace.use(signal, (inside) => inside.request('file.write', { path: args.path, data, offset: args.offset }));
    transcript.say(`Wrote ${data.length} bytes to ${args.path}`);
  },
};

/** @type {Tool} */
const listFiles = {
  listing: {
    name: 'list_files',
    title: 'List files',
    description: "Lists a folder of evaluate's workspace: each entry's name, kind and size in bytes.",
    inputSchema: {
      type: 'object',
      properties: { path: { ...path, default: '.' } },
      additionalProperties: false,
    },
    annotations: { readOnlyHint: true, openWorldHint: false },
  },
  async run({ path = '.' }, { workspace, signal, transcript }) {
    /** @type {{name: string | Uint8Array, kind: string, size: number}[]} */
    const rows = await workspace.use(signal, (inside) => inside.request('file.list', { path }));
    const files = rows.slice(0, mostRows).map(({ name, kind, size }) => ({ name: Buffer.from(name).toString(), kind, size }));
    transcript.say(JSON.stringify({ files }));
    if (rows.length > mostRows) transcript.say(`[… truncated: ${rows.length - mostRows} more entries were cut …]`);
    return { files };
  },
};

export const fileTools = [readFile, writeFile, listFiles];
