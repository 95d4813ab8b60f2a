'use strict';

const { realpathSync } = require('node:fs');
const path = require('node:path');
const { pathToFileURL } = require('node:url');
const native = require('../base/native');
const { binding } = require('../node/internals');
const { loader } = require('../node/packages');

const { registerModule } = native.requireInternal('internal/modules/esm/utils');
const { getNearestParentPackageJSON } = native.requireInternal('internal/modules/package_json_reader');

const referrerKey = binding('util').privateSymbols.host_defined_option_symbol;

/** @type {(filename: string) => import('../source/rewrite').Format} */
function formatOf(filename) {
  const ending = path.extname(filename).toLowerCase();
  if (ending === '.mjs') return 'module';
  if (ending === '.cjs') return 'commonjs';
  if (ending !== '.js') return undefined;
  return getNearestParentPackageJSON(filename)?.data.type === 'module' ? 'module' : 'either';
}

/** @param {string} name Gives nothing for a name such as `<stdin>`, or a file on another machine. */
function realPathOf(name) {
  try {
    return realpathSync.native(name);
  } catch {
    return '';
  }
}

/** Where a script lies. As in Node, that is where its symbolic links lead. */
class Origin {
  /** For code that stands for no file. It follows the working folder. */
  static none = new Origin('');
  /** @type {symbol | undefined} */
  #referrer;

  /** @param {string} name As a client gave it. */
  constructor(name) {
    /** What stack traces show. */
    this.name = name || '<evaluate>';
    const real = name && realPathOf(name);
    this.exists = real !== '';
    this.location = real || (name && path.resolve(name));
    this.format = formatOf(this.location);
  }

  get filename() {
    return this.location || path.resolve(this.name);
  }

  get url() {
    return pathToFileURL(this.filename).href;
  }

  /** By this symbol Node finds what serves `import()` in a script, and in the code that the script evaluates. */
  get referrer() {
    if (this.#referrer) return this.#referrer;
    /** @type {(specifier: string, script: unknown, attributes: object, phase: number) => Promise<unknown>} */
    const importModuleDynamically = (specifier, _, attributes, phase) =>
      loader.import(specifier, this.url, attributes, phase);
    const script = {};
    Reflect.set(script, referrerKey, (this.#referrer = Symbol()));
    registerModule(script, { importModuleDynamically });
    return this.#referrer;
  }

  /** @param {Origin} other */
  equals({ name, exists, location, format }) {
    return this.name === name && this.exists === exists && this.location === location && this.format === format;
  }
}

module.exports = { Origin };
