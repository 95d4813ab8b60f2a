'use strict';

const { Writable } = require('node:stream');
const native = require('../base/native');
const { mode, redefine, replace, restore } = require('../base/replacements');

const streams = /** @type {const} */ ([
  ['stdout', 1],
  ['stderr', 2],
]);

/**
 * Standard output or error for all workspaces. It writes at once, since a queue would mix up whose output is whose,
 * and no script can close it.
 */
class Output extends Writable {
  isTTY = false;
  #stock;

  /**
   * @param {1 | 2} fd
   * @param {() => Writable} stock Gives Node's own.
   */
  constructor(fd, stock) {
    super({ autoDestroy: false });
    this.#stock = stock;
    this.fd = fd;
    // Node's streams know by this not to end it when a pipe does.
    this._isStdio = true;
  }

  /** @type {(chunk: any, encoding?: any, done?: any) => boolean} */
  write(chunk, encoding, done) {
    if (mode.isStock) {
      this.#stock().write(chunk, encoding, done);
      return true;
    }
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
  for (const [name, fd] of streams) {
    const { get } = /** @type {any} */ (Object.getOwnPropertyDescriptor(process, name));
    redefine(process, name, { value: new Output(fd, get) });
  }
  // Otherwise each line would queue a tick, to hear of errors that cannot happen.
  replace(console, { _ignoreErrors: false });
};

/** The console keeps the streams that it has first written to. */
function rebindConsole() {
  Object.assign(console, { _stdout: undefined, _stderr: undefined });
}
exports.rebindConsole = rebindConsole;

/** A job that has its caller's terminal gets Node's own streams for it, with their colours and size. */
exports.useTerminals = () => {
  for (const [name, fd] of streams) if (native.requireInternal('tty').isatty(fd)) restore(process, name);
  rebindConsole();
};
