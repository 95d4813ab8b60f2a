'use strict';

const { adapterFor } = require('./adapters');

/** @type {(value: object, key: string) => string} */
exports.hook = (value, key) => adapterFor(value).hook(value, key);

/** @type {(value: object, key: string) => void} */
exports.unhook = (value, key) => adapterFor(value).unhook(value, key);
