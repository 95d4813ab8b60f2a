'use strict';

const native = require('../base/native');

/** @type {(promise: PromiseLike<unknown>, listener: import('../base/types').Holder) => void} */
exports.listen = (promise, listener) => {
  Promise.resolve(promise).then(
    (value) => native.deliver(listener, true, value),
    (reason) => native.deliver(listener, false, reason),
  );
};

/** @param {Promise<unknown>} promise */
exports.ignoreRejection = (promise) => void promise.catch(() => {});
