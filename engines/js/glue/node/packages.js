'use strict';
// Where packages are found besides Node's usual places.

const Module = require('node:module');
const path = require('node:path');
const { pathToFileURL } = require('node:url');
const native = require('../native');

const library = pathToFileURL(path.join(__dirname, '..', 'library')).href;

const packageFolders = native.paths.map((folder) =>
  path.basename(folder) === 'node_modules' ? folder : path.join(folder, 'node_modules'),
);

/** @type {Module.ResolveHookSync} */
function resolve(specifier, context, usual) {
  if (specifier === 'koine') {
    return { url: `${library}.${[...context.conditions].includes('import') ? 'mjs' : 'js'}`, shortCircuit: true };
  }
  try {
    return usual(specifier, context);
  } catch (/** @type {any} */ error) {
    if (error?.code !== 'ERR_MODULE_NOT_FOUND' || /^[./]/.test(specifier)) throw error;
    for (const folder of packageFolders) {
      try {
        return usual(specifier, { ...context, parentURL: pathToFileURL(folder).href });
      } catch (/** @type {any} */ failure) {
        if (failure?.code !== error.code) throw failure;
      }
    }
    throw error;
  }
}

exports.extendResolution = () => {
  Module.registerHooks({ resolve });
  const usualFolders = Reflect.get(Module, '_nodeModulePaths');
  Reflect.set(Module, '_nodeModulePaths', (/** @type {string} */ from) => [...usualFolders(from), ...packageFolders]);
};
