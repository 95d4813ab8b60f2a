'use strict';
// What a library gets for `require('koine')`. Each use goes to the workspace that it runs for.

const { makeApi } = require('./base/api');
const native = require('./base/native');

module.exports = makeApi(native.libraryApi());
