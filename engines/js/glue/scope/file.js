'use strict';

const Module = require('node:module');
const path = require('node:path');
const { loader } = require('../node/packages');
const { reexport } = require('../source/modules');
const { fileNames } = require('../source/rewrite');
const { Binding } = require('./binding');

/** @typedef {InstanceType<typeof import('./scope').Scope>} Scope */

/** What a script has because of where it lies. Each part is made when first used. */
class File {
  #scope;
  /** @type {{ filename: string, module?: NodeJS.Module, require?: NodeJS.Require, meta?: object } | undefined} */
  #made;
  /** @type {InstanceType<typeof Binding> | undefined} */
  #default;

  /**
   * @param {Scope} scope
   * @param {InstanceType<typeof import('./origin').Origin>} origin
   */
  constructor(scope, origin) {
    this.#scope = scope;
    this.origin = origin;
  }

  /** Code that stands for no file gets new ones when the working folder changes. */
  get #parts() {
    const { filename } = this.origin;
    return this.#made?.filename === filename ? this.#made : (this.#made = { filename });
  }

  get __filename() {
    return this.origin.filename;
  }

  get __dirname() {
    return path.dirname(this.__filename);
  }

  /** @returns {NodeJS.Module} */
  get module() {
    return (this.#parts.module ??= Object.assign(new Module('.', /** @type {any} */ (null)), {
      filename: this.__filename,
      path: this.__dirname,
      paths: /** @type {any} */ (Module)._nodeModulePaths(this.__dirname),
    }));
  }

  get exports() {
    return this.module.exports;
  }

  /** @returns {NodeJS.Require} */
  get require() {
    const parts = this.#parts;
    if (parts.require) return parts.require;
    const { module } = this;
    const usual = Module.createRequire(this.__filename);
    // A library holds on to its parent for good, so only a real file becomes one.
    const require = this.origin.exists ? (/** @type {string} */ id) => module.require(id) : usual;
    return (parts.require = Object.assign(require, usual, { main: module }));
  }

  get meta() {
    const { url } = this.origin;
    /** @param {string} specifier */
    function resolve(specifier) {
      try {
        return loader.resolveSync(url, { specifier, __proto__: null }).url;
      } catch (/** @type {any} */ error) {
        // A relative name need not exist.
        if (error?.url) return error.url;
        throw error;
      }
    }
    return (this.#parts.meta ??= {
      __proto__: null,
      dirname: this.__dirname,
      filename: this.__filename,
      main: true,
      resolve,
      url,
    });
  }

  /** @type {(name: string) => unknown} What a new `var` holds. As in Node, one named `module` or the like keeps it. */
  initialValue(name) {
    return fileNames.has(name) ? Reflect.get(this, name) : undefined;
  }

  /** @type {(specifier: string) => Promise<any>} */
  import(specifier) {
    return loader.import(specifier, this.origin.url, { __proto__: null });
  }

  /** @param {import('../source/modules').Import[]} imports A real module makes them, in Node's own order. */
  async link(imports) {
    const source = imports.map((from) => reexport(from.names, from.specifier, from.attributes)).join('\n');
    const url = `${this.origin.url}#imports`;
    const evaluation = loader.eval(source, url);
    loader.loadCache.delete(url);
    const { namespace } = await evaluation;
    for (const local of Object.getOwnPropertyNames(namespace)) {
      const binding = this.#scope.binding(local);
      binding.declare('import');
      binding.link(() => namespace[local]);
    }
  }

  /** @type {(local: string) => InstanceType<typeof Binding>} The name is one of a Linkage's `exports`. */
  exported(local) {
    return local === 'default' ? (this.#default ??= new Binding(local, this.#scope)) : this.#scope.binding(local);
  }

  /** @param {unknown} value */
  exportDefault(value) {
    this.exported('default').assign(value);
  }

  /** @param {Function} anonymous Declared by `export default`. */
  exportFunction(anonymous) {
    this.exportDefault(Object.defineProperty(anonymous, 'name', { value: 'default' }));
  }
}

module.exports = { File };
