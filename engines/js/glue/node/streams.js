'use strict';

const { Writable } = require('node:stream');
const native = require('../base/native');

/**
 * Standard output or error for all workspaces. It writes at once, since a queue would mix up whose output is whose,
 * and no script can close it.
 */
class Output extends Writable {
  isTTY = false;

  /** @param {1 | 2} fd */
  constructor(fd) {
    super({ autoDestroy: false });
    this.fd = fd;
    // Node's streams know by this not to end it when a pipe does.
    this._isStdio = true;
  }

  /** @type {(chunk: any, encoding?: any, done?: any) => boolean} */
  write(chunk, encoding, done) {
    if (typeof chunk === 'string') {
      native.write(
        this.fd,
        typeof encoding === 'string' ? Buffer.from(chunk, /** @type {any} */ (encoding)) : chunk.toWellFormed(),
      );
    } else if (ArrayBuffer.isView(chunk)) {
      native.write(this.fd, new Uint8Array(chunk.buffer, chunk.byteOffset, chunk.byteLength));
    } else {
      throw Object.assign(new TypeError('The "chunk" argument must be a string or a Buffer'), {
        code: 'ERR_INVALID_ARG_TYPE',
      });
    }
    const callback = typeof encoding === 'function' ? encoding : done;
    if (callback) process.nextTick(callback, null);
    return true;
  }

  /** @type {(...args: any[]) => this} */
  end(...args) {
    if (typeof args.at(-1) === 'function') process.nextTick(args.pop());
    if (args[0] !== undefined && args[0] !== null) this.write(args[0], args[1]);
    process.nextTick(() => this.emit('finish'));
    return this;
  }

  destroy() {
    return this;
  }
}

exports.redirectStreams = () => {
  for (const [name, fd] of /** @type {const} */ ([
    ['stdout', 1],
    ['stderr', 2],
  ])) {
    Object.defineProperty(process, name, { value: new Output(fd), enumerable: true, configurable: true });
  }
  // Otherwise each line would queue a tick, to hear of errors that cannot happen.
  Object.assign(console, { _ignoreErrors: false });
};
