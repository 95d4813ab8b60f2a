'use strict';
// No two children of a template may share random numbers.

const native = require('../base/native');
const { binding, isLoaded } = require('../node/internals');

/** How many of each Node makes in advance. */
const cachedUuids = 128;
const cachedIntegers = 1024;

/** It must come before `vm` is loaded, which keeps what it finds. */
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
  native.seedContext({});
};

exports.useUpCachedNumbers = () => {
  if (!isLoaded('internal/crypto/random')) return;
  const { randomInt, randomUUID } = native.requireInternal('internal/crypto/random');
  for (let count = 0; count < cachedUuids; count++) randomUUID();
  for (let count = 0; count < cachedIntegers; count++) randomInt(1);
};
