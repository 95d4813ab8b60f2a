'use strict';
// No two children of a template may share random numbers.

const native = require('../base/native');
const { binding, builtIns, isLoaded } = require('../node/internals');

/** How many of each Node makes in advance. */
const cachedUuids = 128;
const cachedIntegers = 1024;

/** `vm` keeps what it finds as it loads, so one that a flag has loaded already is loaded again, in place. */
function reloadVm() {
  const vm = builtIns().map.get('vm');
  const { exports: known } = vm;
  Object.assign(vm, { loaded: false, exports: {} });
  vm.exports = Object.assign(known, native.requireInternal('vm'));
}

exports.seedEveryContext = () => {
  const contextify = binding('contextify');
  const { makeContext } = contextify;
  /** @type {import('node:vm').Script | undefined} */
  let makeObject;
  contextify.makeContext = (/** @type {unknown[]} */ ...args) => {
    const context = makeContext(...args);
    makeObject ??= new (require('node:vm').Script)('({})');
    native.seedContext(makeObject.runInContext(context));
    return context;
  };
  if (isLoaded('vm')) reloadVm();
  native.seedContext({});
};

/**
 * Draws until a cache has been filled, and then all that it holds.
 * @type {(draw: () => unknown, size: number) => void}
 */
function emptyCache(draw, size) {
  const { prototype } = binding('crypto').RandomBytesJob;
  const { run } = prototype;
  let isFilled = false;
  prototype.run = function () {
    isFilled = true;
    return run.call(this);
  };
  for (let count = 0; count <= size && !isFilled; count++) draw();
  prototype.run = run;
  if (!isFilled) throw new Error(`Node ${process.version} keeps random numbers in a way that Koine does not know`);
  for (let count = 1; count < size; count++) draw();
}

/** OpenSSL notices a fork itself. */
exports.emptyRandomCaches = () => {
  if (!isLoaded('internal/crypto/random')) return;
  const { randomInt, randomUUID } = native.requireInternal('internal/crypto/random');
  emptyCache(randomUUID, cachedUuids);
  emptyCache(() => randomInt(1), cachedIntegers);
};
