'use strict';
// Where packages are found besides Node's usual places, and what becomes of one whose loading is stopped.

const Module = require('node:module');
const path = require('node:path');
const { pathToFileURL } = require('node:url');
const native = require('../base/native');
const { replace } = require('../base/replacements');
const { binding, esmLoader } = require('./internals');

const loader = esmLoader();
exports.loader = loader;

const library = pathToFileURL(path.join(__dirname, '..', 'library')).href;

const packageFolders = native.paths.map((folder) =>
  path.basename(folder) === 'node_modules' ? folder : path.join(folder, 'node_modules'),
);
exports.packageFolders = packageFolders;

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

/** @type {Module.ModuleHooks} */
let hooks;

/** @param {any} error What `require` threw. */
exports.needsImport = (error) => ['ERR_REQUIRE_ASYNC_MODULE', 'ERR_PACKAGE_PATH_NOT_EXPORTED'].includes(error?.code);

/** For a program, which finds `koine` in another way. */
exports.withdrawResolution = () => {
  if (packageFolders.length === 0) hooks.deregister();
};

exports.extendResolution = () => {
  hooks = Module.registerHooks({ resolve });
  const usualFolders = Reflect.get(Module, '_nodeModulePaths');
  Reflect.set(Module, '_nodeModulePaths', (/** @type {string} */ from) => [...usualFolders(from), ...packageFolders]);
};

/** @type {Map<NodeJS.Module, number>} The modules that are loading, each with the entry that loads it. */
const loading = new Map();

exports.trackLoads = () => {
  const load = Reflect.get(Module.prototype, 'load');
  /** @type {(this: NodeJS.Module, ...args: unknown[]) => unknown} */
  function loadTracked(...args) {
    loading.set(this, native.currentEntry());
    try {
      return load.apply(this, args);
    } finally {
      loading.delete(this);
    }
  }
  replace(Module.prototype, { load: loadTracked });
};

/**
 * Lets the modules that the current entry was loading when it was terminated load again. Node would hand out the
 * half-made exports of a CommonJS module, and throw null for an ES module.
 */
exports.forgetCutLoads = () => {
  const entry = native.currentEntry();
  for (const [module, loadedBy] of loading) {
    if (loadedBy !== entry) continue;
    loading.delete(module);
    if (require.cache[module.filename] === module) delete require.cache[module.filename];
  }
  const { kErrored } = binding('module_wrap');
  for (const [url, { javascript: job }] of loader.loadCache) {
    if (job?.module?.getStatus() === kErrored && job.module.getError() === null) loader.loadCache.delete(url);
  }
};
