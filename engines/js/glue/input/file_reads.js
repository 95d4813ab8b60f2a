'use strict';
// Descriptor 0 and its file names, beneath `node:fs`, whose functions a library may have taken already.

const { replace } = require('../base/replacements');
const { binding } = require('../node/internals');
const { openReader } = require('./reader');

/** @typedef {InstanceType<typeof import('./reader').Reader>} Reader */
/** @typedef {{ oncomplete(error: unknown, result?: unknown): void }} Request Only an asynchronous call has one. */

const fileNames = new Set(['/dev/stdin', '/dev/fd/0', '/proc/self/fd/0']);

/** @type {(file: unknown) => Reader | undefined} */
const readerOf = (file) => (file === 0 || fileNames.has(String(file)) ? openReader() : undefined);

/** @param {Reader} reader */
function readAllSync(reader) {
  const lines = [];
  for (let line; (line = reader.readSync()); ) lines.push(line);
  return Buffer.concat(lines);
}

/** @param {Reader} reader */
async function readAll(reader) {
  const lines = [];
  for (let line; (line = await reader.read('')); ) lines.push(line);
  return Buffer.concat(lines);
}

/** @type {(reader: Reader, work: Promise<unknown>, done: (error: unknown, result?: any) => void) => void} */
function callBack(reader, work, done) {
  /** @type {(error: unknown, result?: unknown) => unknown} */
  const finish = (error, result) => (error && !reader.isOpen) || process.nextTick(done, error, result);
  work.then((result) => finish(null, result), finish);
}

/** @type {(request: Request | undefined, result?: number) => number | undefined} */
function answer(request, result) {
  if (request) process.nextTick(() => request.oncomplete(null, result));
  return result;
}

exports.routeFileReads = () => {
  const fs = binding('fs');
  const { close, open, read, readFileUtf8 } = fs;
  const { run } = fs.ReadFileJob.prototype;
  /** How often descriptor 0 has been given for a file name, and not yet closed. */
  let loans = 0;

  replace(fs, {
    open(/** @type {any[]} */ ...args) {
      const [path, , , request] = args;
      if (!readerOf(path)) return open(...args);
      loans += 1;
      return answer(request, 0);
    },
    close(/** @type {any[]} */ ...args) {
      const [descriptor, request] = args;
      if (descriptor !== 0 || loans === 0) return close(...args);
      loans -= 1;
      return answer(request);
    },
    read(/** @type {any[]} */ ...args) {
      const [descriptor, buffer, offset, length, , request] = args;
      const reader = readerOf(descriptor);
      if (!reader) return read(...args);
      /** @param {Buffer | null} bytes */
      const store = (bytes) => bytes?.copy(new Uint8Array(buffer.buffer, buffer.byteOffset + offset, length)) ?? 0;
      if (!request) return store(reader.readSync(length));
      return callBack(reader, reader.read('', length).then(store), (error, count) => request.oncomplete(error, count));
    },
    readFileUtf8(/** @type {any[]} */ ...args) {
      const reader = readerOf(args[0]);
      return reader ? readAllSync(reader).toString() : readFileUtf8(...args);
    },
  });
  replace(fs.ReadFileJob.prototype, {
    /** @this {{ ondone(error: unknown, contents: Buffer, descriptor: number): void }} */
    run(/** @type {unknown} */ path) {
      const reader = readerOf(path);
      if (!reader) return run.call(this, path);
      return callBack(reader, readAll(reader), (error, contents) => this.ondone(error, contents, -1));
    },
  });
};
