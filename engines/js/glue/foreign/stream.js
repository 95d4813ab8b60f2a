'use strict';
// Another language's file as a Node stream.

const { inspect } = require('node:util');
const native = require('../base/native');

/** @typedef {import('../base/types').Holder} Handler */
/** @typedef {import('node:stream').DuplexOptions} Options */
/** @typedef {(error?: any) => void} Done */

/** @type {(action: () => void, done: Done) => void} The loop turns between steps, as for Node's own files. */
function step(action, done) {
  try {
    action();
  } catch (error) {
    return done(error);
  }
  setImmediate(done);
}

/** @type {(file: Handler, isSeekable: boolean) => Options} */
const reading = (file, isSeekable) => ({
  read(size) {
    setImmediate(() => {
      if (this.destroyed) return;
      let data;
      try {
        // A pipe would keep a full read waiting, with data that has come already.
        data = native.operate(file, isSeekable ? 'file_read' : 'file_read_line', Math.max(size, 1));
      } catch (/** @type {any} */ error) {
        return this.destroy(error);
      }
      this.push(data.length === 0 ? null : Buffer.from(data));
    });
  },
});

/** @type {(file: Handler, isBinary: boolean) => Options} */
function writing(file, isBinary) {
  // A chunk may end inside a character.
  const decoder = isBinary ? undefined : new TextDecoder('utf-8', { fatal: true, ignoreBOM: true });
  /** @param {Buffer} chunk */
  const write = (chunk) => native.operate(file, 'file_write', decoder?.decode(chunk, { stream: true }) ?? chunk);
  function flush() {
    decoder?.decode();
    native.operate(file, 'file_flush');
  }
  return { write: (chunk, _, done) => step(() => write(chunk), done), final: (done) => step(flush, done) };
}

/**
 * @param {unknown} file
 * @param {{ encoding?: BufferEncoding, highWaterMark?: number, autoClose?: boolean }} options
 */
exports.stream = (file, { encoding, highWaterMark, autoClose = false } = {}) => {
  const handler = native.handlerOf(file);
  const mode = handler ? native.operate(handler, 'file_mode') : native.missing;
  if (mode === native.missing) throw new TypeError(`koine.stream takes another language's file, not ${inspect(file)}`);
  if (mode.closed) throw new TypeError(`koine.stream takes an open file, and ${inspect(file)} is closed`);
  const { Duplex, Readable, Writable } = require('node:stream');
  /** @type {any} */
  const options = {
    encoding,
    highWaterMark,
    ...(mode.readable && reading(handler, mode.seekable)),
    ...(mode.writable && writing(handler, mode.binary)),
  };
  if (autoClose) {
    /** @type {(error: unknown, done: Done) => void} */
    options.destroy = (error, done) =>
      step(
        () => native.close(handler),
        (failure) => done(error ?? failure),
      );
  }
  return new (!mode.writable ? Readable : mode.readable ? Duplex : Writable)(options);
};
