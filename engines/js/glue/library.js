'use strict';
// What a library gets for `require('koine')`. Each use goes to the workspace that it runs for.

const { makeApi } = require('./api');
const native = require('./native');

module.exports = makeApi(native.libraryApi());
