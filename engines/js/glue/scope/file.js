'use strict';

const Module = require('node:module');
const path = require('node:path');
const { pathToFileURL } = require('node:url');
const native = require('../native');
const { tidy } = require('../source/spelling');

/** @typedef {{ $koineBinding: InstanceType<typeof import('./binding').Binding> }} Cell */
/** @typedef {((specifier: string, options?: ImportCallOptions) => Promise<any>) & { meta: object }} Import */

/** What a script has because of where it lies, and what its rewritten form calls. Each part is made when first used. */
exports.File = class File {
  #scope;
  #name;
  /** @type {any} */
  #module;
  /** @type {NodeJS.Require | undefined} */
  #require;
  /** @type {Import | undefined} */
  #import;

  /**
   * @param {{ binding(name: string): Cell['$koineBinding'] }} scope
   * @param {string} name
   */
  constructor(scope, name) {
    this.#scope = scope;
    this.#name = name;
  }

  get __filename() {
    return path.resolve(this.#name);
  }

  get __dirname() {
    return path.dirname(this.__filename);
  }

  get module() {
    return (this.#module ??= Object.assign(new Module('.'), {
      filename: this.__filename,
      path: this.__dirname,
      paths: /** @type {any} */ (Module)._nodeModulePaths(this.__dirname),
    }));
  }

  get exports() {
    return this.module.exports;
  }

  get require() {
    return (this.#require ??= Object.assign(Module.createRequire(this.__filename), { main: this.module }));
  }

  /** @returns {Import} */
  get import() {
    if (this.#import) return this.#import;
    const { __filename: filename, __dirname: dirname } = this;
    const url = pathToFileURL(filename).href;
    const loader = native.requireInternal('internal/modules/esm/loader').getOrInitializeCascadedLoader();
    /** @type {(specifier: string) => string} */
    const resolve = (specifier) => loader.resolveSync(url, { specifier, attributes: { __proto__: null } }).url;
    /** @type {(specifier: string, options?: ImportCallOptions) => Promise<any>} */
    const load = async (specifier, options) =>
      loader.import(`${specifier}`, url, { __proto__: null, ...options?.with });
    return (this.#import = Object.assign(load, { meta: { url, filename, dirname, main: true, resolve } }));
  }

  /** @param {import('../source/rewrite').Import[]} imports */
  async link(imports) {
    for (const { specifier, attributes, names } of imports) {
      const namespace = await this.import(specifier, { with: attributes });
      for (const [local, exported] of names) {
        if (exported !== null && !(exported in namespace)) {
          throw new SyntaxError(`The requested module '${specifier}' does not provide an export named '${exported}'`);
        }
        this.#scope.binding(local).link(exported === null ? () => namespace : () => namespace[exported]);
      }
    }
  }

  /** @param {Cell} cell The operand of `typeof`. */
  peek(cell) {
    const value = cell.$koineBinding.lookUp();
    return value === native.missing ? undefined : value;
  }

  /** @param {Cell} cell The operand of `delete`, which only removes a name that was never declared. */
  target({ $koineBinding: binding }) {
    if (binding.kind) return Object.freeze({ [binding.name]: true });
    binding.unbind();
    return {};
  }

  /** @param {unknown} thrown What a `catch` has caught. */
  tidy(thrown) {
    tidy(thrown);
  }

  /** Lets a stop end a loop that spends its time waiting, where no interrupt would find it. */
  checkRunning() {
    native.checkRunning(true);
  }
};
