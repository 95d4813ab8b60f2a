'use strict';
// Loads a template's libraries, and knows the files that would make it stale.

const { existsSync } = require('node:fs');
const Module = require('node:module');
const path = require('node:path');
const { fileURLToPath, pathToFileURL } = require('node:url');
const native = require('../base/native');
const { replace } = require('../base/replacements');
const { binding } = require('../node/internals');
const { loader, needsImport, packageFolders } = require('../node/packages');

/** @type {string[]} */
const preloaded = [];
/** @type {Set<string>} Node remembers each, and also that one is absent. */
const manifests = new Set();

function trackManifests() {
  const modules = binding('modules');
  const { readPackageJSON } = modules;
  replace(modules, {
    readPackageJSON(/** @type {string} */ file, /** @type {unknown[]} */ ...rest) {
      manifests.add(file);
      return readPackageJSON(file, ...rest);
    },
  });
}

/** @param {string} name */
async function load(name) {
  // With `paths`, a package is looked for there alone.
  const parent = path.join(native.paths.length > 0 ? '/' : process.cwd(), '[preload]');
  try {
    Module.createRequire(parent)(name);
  } catch (error) {
    if (!needsImport(error)) throw error;
    await loader.import(name, pathToFileURL(parent).href, { __proto__: null });
  }
}

/** @param {string} name */
function preload(name) {
  preloaded.push(name);
  const loading = load(name);
  // The caller reports it.
  loading.catch(() => {});
  return loading;
}

/** @param {string} file Those that Node may have read to learn its package. */
function* manifestsAbove(file) {
  for (let folder = path.dirname(file); path.basename(folder) !== 'node_modules'; folder = path.dirname(folder)) {
    const manifest = path.join(folder, 'package.json');
    yield manifest;
    if (folder === '/' || existsSync(manifest)) return;
  }
}

function loadedModules() {
  const imported = [...loader.loadCache.keys()].flatMap((url) => (url.startsWith('file:') ? fileURLToPath(url) : []));
  return [...Object.keys(require.cache), ...imported].filter((file) => path.isAbsolute(file));
}

function loadedFiles() {
  const modules = loadedModules();
  const certificates = process.env.NODE_EXTRA_CA_CERTS ? [path.resolve(process.env.NODE_EXTRA_CA_CERTS)] : [];
  const scopes = modules.flatMap((file) => [...manifestsAbove(file)]);
  return [...new Set([...modules, ...scopes, ...manifests, ...certificates, ...packageFolders])];
}

/** @param {string} file */
function forgetFile(file) {
  delete require.cache[file];
  // The cache's own `delete` takes only one type of import.
  Map.prototype.delete.call(loader.loadCache, pathToFileURL(file).href);
}

module.exports = { forgetFile, loadedFiles, loadedModules, preload, preloaded, trackManifests };
