'use strict';

const { makeApi } = require('../api');
const { adoptAdapter } = require('../exported/adapters');
const native = require('../native');
const { openScopes } = require('../node/process');
const { sweep } = require('../node/sweep');
const { timersFor } = require('../node/timers');
const { programFor } = require('../source/programs');
const { fileNames } = require('../source/rewrite');
const { Binding } = require('./binding');
const { holdsForeignObject } = require('./dissolve');
const { File } = require('./file');
const { dynamicView, makeView } = require('./view');

const { missing } = native;
const unnamed = '<evaluate>';

/** JavaScript's top level in one workspace. */
exports.Scope = class Scope {
  isClosed = false;
  /** @type {Map<string, InstanceType<typeof Binding>>} */
  bindings = new Map();
  /** The latest that a client named. */
  filename = unnamed;
  #file = new File(this, unnamed);
  #namedFile = this.#file;
  /** @type {Record<string, unknown> | undefined} */
  #provided;
  /** @type {object | undefined} */
  #view;

  /**
   * @param {import('../types').Holder} link
   * @param {number} workspace
   */
  constructor(link, workspace) {
    this.link = link;
    this.workspace = workspace;
    openScopes.set(workspace, this);
  }

  /** `koine.js`. */
  get view() {
    return (this.#view ??= adoptAdapter(...makeView(this)));
  }

  /** The built-in names that differ from one workspace to the next. */
  get provided() {
    return (this.#provided ??= Object.assign(Object.create(null), timersFor(this), {
      koine: makeApi(native.workspaceApi(this.link)),
      shared: native.registry(),
    }));
  }

  /** @param {string} name */
  binding(name) {
    let binding = this.bindings.get(name);
    if (!binding) this.bindings.set(name, (binding = new Binding(name, this)));
    return binding;
  }

  /** @param {string} name */
  isBound(name) {
    return this.bindings.get(name)?.isBound ?? false;
  }

  /** @type {(name: string) => unknown} Or `missing`. */
  builtIn(name) {
    const provided = this.provided[name];
    if (provided !== undefined) return provided;
    if (Object.hasOwn(globalThis, name)) return Reflect.get(globalThis, name);
    return fileNames.has(name) ? Reflect.get(this.#namedFile, name) : missing;
  }

  /** @type {(name: string) => unknown} What a name means where no script has bound it, or `missing`. */
  inherited(name) {
    const builtIn = this.builtIn(name);
    return builtIn === missing ? native.findName(this.link, name) : builtIn;
  }

  /** @type {(code: string, filename: string) => unknown} */
  evaluate(code, filename) {
    if (filename && filename !== this.filename) {
      this.filename = filename;
      this.#namedFile = new File(this, filename);
    }
    const file = filename ? this.#namedFile : this.#file;
    const { plan, runFor } = programFor(code, filename || unnamed, this);
    const run = runFor(this);
    /** @type {unknown[]} */
    const parameters = [file];
    for (const name of plan.cells) parameters.push(this.binding(name).cell);
    for (const name of plan.fileNames) parameters.push(Reflect.get(file, name));
    for (const [name, kind] of plan.declared) this.binding(name).declare(kind);
    for (const name of plan.borrowed) this.binding(name).isBorrowed = true;
    return Reflect.apply(plan.dynamic ? run(dynamicView(this)) : run, globalThis, parameters);
  }

  /** @param {string} name */
  definition(name) {
    const value = this.bindings.get(name)?.value;
    return typeof value === 'function' && !native.handlerOf(value) ? value : undefined;
  }

  definitions() {
    return [...this.bindings.values()]
      .filter(({ name, isBorrowed }) => !isBorrowed && this.definition(name))
      .map(({ name }) => name);
  }

  /** @type {(name: string) => unknown} The library, or a promise of one that only `import` can load. */
  load(name) {
    try {
      return this.#namedFile.require(name);
    } catch (/** @type {any} */ error) {
      if (!['ERR_REQUIRE_ASYNC_MODULE', 'ERR_PACKAGE_PATH_NOT_EXPORTED'].includes(error?.code)) throw error;
      return this.#namedFile.import(name);
    }
  }

  close() {
    this.isClosed = true;
    if (openScopes.get(this.workspace) === this) openScopes.delete(this.workspace);
    sweep(this);
  }

  dissolve() {
    this.close();
    for (const binding of this.bindings.values()) {
      if (!binding.isBorrowed && holdsForeignObject(binding.value)) binding.unbind();
    }
  }
};
