'use strict';
// Keeps Node's C++ from aborting on what it does not expect: a live container, a stop half way, or a second thread.

const { types } = require('node:util');
const vm = require('node:vm');
const native = require('../base/native');
const { binding, compressors, rootStoreMethods } = require('./internals');

/** @type {(value: unknown) => boolean} */
const isLiveList = (value) => Array.isArray(value) && native.handlerOf(value) !== undefined;

/** @type {(value: any) => any} */
const plain = (value) => (isLiveList(value) ? native.contents(native.handlerOf(value)) : value);

/** @type {(args: any[]) => unknown[]} */
const allPlain = (args) => args.map(plain);

/** @type {(holder: any, name: string, convert?: (args: any[]) => unknown[]) => void} */
function adapt(holder, name, convert = allPlain) {
  holder[name] = new Proxy(holder[name], {
    apply: (stock, receiver, args) => Reflect.apply(stock, receiver, convert(args)),
    construct: (stock, args) => Reflect.construct(stock, convert(args)),
  });
}

/** @type {{ execArgv?: string[] }} A program's flags, which Node's C++ does not know and so cannot hand on. */
const workerDefaults = {};
exports.workerDefaults = workerDefaults;

/** A live list passes `Array.isArray`, but is no array to C++. */
function acceptLiveLists() {
  adapt(binding('crypto'), 'resetRootCertStore');
  adapt(binding('trace_events'), 'CategorySet');
  adapt(binding('worker'), 'Worker', (args) => allPlain(args.with(2, args[2] ?? workerDefaults.execArgv)));
  adapt(binding('fs'), 'writeBuffers');
  adapt(binding('fs'), 'readBuffers', (args) => {
    if (args.some(isLiveList)) throw new TypeError('cannot read into a live list, whose bytes arrive as copies');
    return args;
  });
  adapt(process, 'setgroups');
  adapt(vm, 'compileFunction', ([code, parameters, options]) => {
    const extensions = plain(options?.contextExtensions);
    if (!Array.isArray(extensions)) return [code, plain(parameters), options];
    if (extensions.some(types.isProxy)) throw new TypeError('a context extension cannot be a proxy: use koine.copy');
    return [code, plain(parameters), { ...options, contextExtensions: extensions }];
  });
}

/** Node aborts where it collects a compressor that was made and never initialised. */
function keepUnfinishedCompressors() {
  const unfinished = new Set();
  const zlib = binding('zlib');
  for (const name of compressors) {
    zlib[name] = class extends zlib[name] {
      constructor(/** @type {unknown[]} */ ...args) {
        super(...args);
        unfinished.add(this);
      }

      init(/** @type {unknown[]} */ ...args) {
        super.init(...args);
        unfinished.delete(this);
      }
    };
  }
}

/** @type {(holder: any, name: string) => void} */
function pin(holder, name) {
  const stock = holder[name];
  holder[name] = function (/** @type {unknown[]} */ ...args) {
    let result;
    native.onOneThread(() => void (result = Reflect.apply(stock, this, args)));
    return result;
  };
}

/** Node keeps the trusted certificates for each thread, and aborts when a second thread makes its own. */
function shareRootStore() {
  const crypto = binding('crypto');
  for (const name of rootStoreMethods) pin(crypto.SecureContext.prototype, name);
  for (const name of ['resetRootCertStore', 'getUserRootCertificates']) pin(crypto, name);
  // A fork must not cut that thread short. They are loaded when they are needed instead.
  if (native.isForkable) crypto.startLoadingCertificatesOffThread = () => {};
}

/** It must come before `tls`, `trace_events` and `worker_threads` are loaded, since they keep what they find. */
exports.guardBindings = () => {
  shareRootStore();
  acceptLiveLists();
  keepUnfinishedCompressors();
};
