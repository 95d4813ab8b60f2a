'use strict';

const native = require('../native');

/** @type {(promise: PromiseLike<unknown>, listener: import('../types').Holder) => void} */
exports.listen = (promise, listener) => {
  Promise.resolve(promise).then(
    (value) => native.deliver(listener, true, value),
    (reason) => native.deliver(listener, false, reason),
  );
};

/** @param {Promise<unknown>} promise */
exports.ignoreRejection = (promise) => void promise.catch(() => {});
