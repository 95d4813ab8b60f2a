'use strict';
// Makes standard input the client's. Nothing loads this before a request takes input.

const { types } = require('node:util');
const { mode, redefine, replace } = require('../base/replacements');
const { builtIns } = require('../node/internals');
const { routeFileReads } = require('./file_reads');
const { knownReader } = require('./reader');

/** @type {() => NodeJS.ReadStream} */
const stockStdin = /** @type {any} */ (Object.getOwnPropertyDescriptor(process, 'stdin')).get;

/** @type {object | undefined} */
let relay;
const relayStdin = () => (relay ??= require('./stdin').makeRelay(stockStdin));

/** `import { stdin } from 'node:process'` gives all workspaces one value. */
function routeImports() {
  const library = builtIns().map.get('process');
  const { syncExports } = library;
  replace(library, {
    syncExports() {
      syncExports.call(library);
      library.module?.setExport('stdin', relayStdin());
    },
  });
  if (library.module) library.syncExports();
}

exports.routeInput = () => {
  if (mode.isStock || !stockStdin) return;
  routeFileReads();
  redefine(process, 'stdin', { get: () => (knownReader() ? relayStdin() : stockStdin()) });
  routeImports();
};

/**
 * Node goes on while a program listens to its input. So does a file here, and other code until it has been asked.
 * @type {(result: unknown, isFile: boolean) => unknown} The result of an evaluation, or a promise of it.
 */
exports.outlastInput = (result, isFile) => {
  const reader = knownReader();
  if (!reader) return result;
  const isListening = () => [...reader.wishes].some((isWanted) => isWanted());
  const lasts = () => isListening() && (isFile || !reader.hasAsked);
  if (!types.isPromise(result) && !lasts()) return result;
  const { promise, resolve, reject } = Promise.withResolvers();
  reader.fail = reject;
  /** @param {unknown} value */
  const hold = (value) => (lasts() ? (reader.onChange = () => isListening() || resolve(value)) : resolve(value));
  if (types.isPromise(result)) result.then(hold, reject);
  else hold(result);
  return promise;
};
