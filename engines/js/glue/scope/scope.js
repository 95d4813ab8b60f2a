'use strict';

const { makeApi } = require('../base/api');
const { adoptAdapter } = require('../exported/adapters');
const native = require('../base/native');
const { needsImport } = require('../node/packages');
const { openScopes } = require('../node/process');
const { sweep } = require('../node/sweep');
const { timersFor } = require('../node/timers');
const { programFor } = require('./programs');
const { fileNames } = require('../source/rewrite');
const { Binding } = require('./binding');
const { holdsForeignObject } = require('./dissolve');
const { File } = require('./file');
const { forgetForeignNames } = require('./foreign_names');
const { globals, isReplacedTimer } = require('./globals');
const { Origin } = require('./origin');
const { Run } = require('./running');
const { Support } = require('./support');
const { makeView } = require('./view');

const { missing } = native;

const providedNames = new Set(['koine', 'shared', 'setTimeout', 'setInterval', 'setImmediate']);

/** JavaScript's top level in one workspace. */
class Scope {
  isClosed = false;
  /** @type {object[]} The instances of its classes that extend foreign ones. */
  halves = [];
  /** @type {Record<string, InstanceType<typeof Binding> | undefined>} No Map, whose methods a script may replace. */
  #bindings = Object.create(null);
  #unnamed = new Support(this, new File(this, Origin.none));
  /** That of the latest file that a client named. */
  #named = this.#unnamed;
  /** @type {InstanceType<typeof Run> | undefined} */
  #run;
  /** @type {Record<string, unknown> | undefined} */
  #provided;
  /** @type {object | undefined} */
  #view;
  /** C++ remembers of some name that it has no binding. */
  #lacksRememberedName = false;

  /**
   * @param {import('../base/types').Holder} link
   * @param {number} workspace
   */
  constructor(link, workspace) {
    this.link = link;
    this.workspace = workspace;
    openScopes.set(workspace, this);
  }

  get filename() {
    return this.#named.file.origin.name;
  }

  /** @returns {object} `koine.js`. */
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

  /** @type {(name: string) => InstanceType<typeof Binding>} */
  binding(name) {
    const known = this.#bindings[name];
    if (known) return known;
    if (this.#lacksRememberedName) native.forgetDefinitions(this.link);
    this.#lacksRememberedName = false;
    return (this.#bindings[name] = new Binding(name, this));
  }

  /** Those that have a value. */
  get bindings() {
    return Object.keys(this.#bindings)
      .map((name) => this.binding(name))
      .filter(({ isBound }) => isBound);
  }

  /** @param {string} name */
  isBound(name) {
    return this.#bindings[name]?.isBound ?? false;
  }

  /** @type {(name: string) => unknown} Or `missing`. */
  builtIn(name) {
    if (providedNames.has(name) && !isReplacedTimer(name)) return this.provided[name];
    if (globals.hasCommon(name)) return Reflect.get(globalThis, name);
    return fileNames.has(name) ? Reflect.get(this.#named.file, name) : missing;
  }

  /** @type {(code: string, filename: string) => unknown} */
  evaluate(code, filename) {
    if (!filename) return this.#start(programFor(code, Origin.none, this), this.#unnamed);
    const origin = new Origin(filename);
    const program = programFor(code, origin, this);
    if (!origin.equals(this.#named.file.origin)) this.#named = new Support(this, new File(this, origin));
    const { file } = this.#named;
    if (this.#run?.file !== file || this.#run.linkage !== program.plan.linkage) {
      this.#run?.end();
      this.#run = origin.exists ? new Run(this.workspace, file, program.plan) : undefined;
    }
    const result = this.#start(program, this.#named);
    this.#run?.markLoaded();
    return result;
  }

  /** @type {(code: string, filename: string) => void} */
  check(code, filename) {
    programFor(code, filename ? new Origin(filename) : Origin.none, this);
  }

  /** @type {(program: import('./programs').Program, support: InstanceType<typeof Support>) => unknown} */
  #start({ plan, runFor }, support) {
    const { file } = support;
    for (const name of plan.declared) this.binding(name);
    /** @type {unknown[]} */
    const parameters = [support];
    for (const name of plan.cells) parameters.push(this.binding(name).cell);
    for (const literal of plan.literals) parameters.push(literal);
    for (const name of plan.fileNames) parameters.push(Reflect.get(file, name));
    for (const name of plan.hoisted) {
      const binding = this.binding(name);
      binding.declare('var');
      binding.isBorrowed = plan.borrowed.includes(name);
      if (!binding.isBound) binding.assign(file.initialValue(name));
    }
    const run = runFor(this);
    const receiver = plan.isModule ? undefined : file.origin.format ? file.exports : globalThis;
    return Reflect.apply(plan.evaluates ? run(support.cells) : run, receiver, parameters);
  }

  /** @param {string} name */
  definition(name) {
    const value = this.#bindings[name]?.value;
    return typeof value === 'function' && !native.handlerOf(value) ? value : undefined;
  }

  /** @type {(name: string, found: unknown) => boolean} Whether C++ will hear when that is no longer the definition. */
  followDefinition(name, found) {
    if (this.definition(name) !== found) return false;
    return this.#bindings[name]?.reportNextChange() ?? (this.#lacksRememberedName = true);
  }

  definitions() {
    return this.bindings.filter(({ name, isBorrowed }) => !isBorrowed && this.definition(name)).map(({ name }) => name);
  }

  /** @type {(name: string) => unknown} The library, or a promise of one that only `import` can load. */
  load(name) {
    try {
      return this.#named.file.require(name);
    } catch (error) {
      if (!needsImport(error)) throw error;
      return this.#named.file.import(name);
    }
  }

  close() {
    this.isClosed = true;
    if (openScopes.get(this.workspace) === this) openScopes.delete(this.workspace);
    this.#run?.end();
    for (const binding of this.bindings) binding.leaveGlobals();
    sweep(this);
  }

  dissolve() {
    this.close();
    this.halves = [];
    forgetForeignNames();
    for (const binding of this.bindings) {
      if (!binding.isBorrowed && holdsForeignObject(binding.value)) binding.unbind();
    }
  }
}

module.exports = { Scope };
