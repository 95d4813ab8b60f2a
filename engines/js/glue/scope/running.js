'use strict';
// Lets the modules that a file loads find it running, as Node's loaders know the main module.

const Module = require('node:module');
const { pathToFileURL } = require('node:url');
const { types } = require('node:util');
const { replace } = require('../base/replacements');
const { binding } = require('../node/internals');
const { loader } = require('../node/packages');
const { reexport } = require('../source/modules');
const { currentWorkspace, Overlay } = require('./overlay');

const { kEvaluationPhase } = binding('module_wrap');

/** @typedef {InstanceType<typeof import('./file').File>} File */
/** @typedef {Record<string, (value: unknown) => void>} Setters Of a facade's variables, by the name that it exports. */

const cache = new Overlay(Reflect.get(Module, '_cache'));
const processProperties = new Overlay(process);

/** @type {Map<number | undefined, Run>} The latest of each workspace. */
const runs = new Map();

/** @type {Map<string, Setters[]>} By their file's URL. Importers keep a facade, so later runs feed it too. */
const facades = new Map();

const quote = JSON.stringify;

/**
 * A script is no real module, so what imports it gets a facade: a module with the same exports.
 * @type {(url: string, linkage: import('../source/modules').Linkage) => string}
 */
function facadeSource(url, { imports, exports }) {
  const lines = exports.map(([as], index) => `let v${index}; export { v${index} as ${quote(as)} };`);
  for (const { specifier, attributes, passedOn } of imports) {
    if (passedOn.length === 0) continue;
    lines.push(reexport(passedOn, loader.resolveSync(url, { specifier, attributes, __proto__: null }).url, attributes));
  }
  const setters = exports.map(([as], index) => `[${quote(as)}]: (value) => { v${index} = value }`);
  return `import running from ${quote(pathToFileURL(__filename).href)}; ${lines.join(' ')}
    running.connect(${quote(url)}, { __proto__: null, ${setters} });`;
}

/** @type {(value: unknown) => import('./overlay').Slot} */
const slotOf = (value) => ({
  value,
  assign(next) {
    this.value = next;
  },
});

/** One file as the main module of one workspace, until that runs another or ends. */
class Run {
  #undoers;
  #isFeeding = false;
  /** @type {string | undefined} */
  #facadeUrl;

  /**
   * @param {number} workspace
   * @param {File} file
   * @param {import('../source/rewrite').Plan} plan
   */
  constructor(workspace, file, { isModule, linkage }) {
    runs.set(workspace, this);
    this.workspace = workspace;
    this.file = file;
    this.url = file.origin.url;
    this.linkage = linkage;
    this.isModule = isModule || linkage.exports.length > 0;
    this.#undoers = [
      cache.cover(file.origin.filename, workspace, slotOf(this.isModule ? this.#requirable() : file.module)),
      processProperties.cover('mainModule', workspace, slotOf(this.isModule ? undefined : file.module)),
    ];
    if (facades.has(this.url)) this.feed();
  }

  get facade() {
    this.#facadeUrl ??= `data:text/javascript,${encodeURIComponent(facadeSource(this.url, this.linkage))}`;
    const request = { specifier: this.#facadeUrl, attributes: { __proto__: null }, phase: kEvaluationPhase };
    return loader.getOrCreateModuleJob(this.url, request);
  }

  /** Gives the facades the values of the exports, now and whenever they change. */
  feed() {
    this.#isFeeding = true;
    for (const [local, exported] of Map.groupBy(this.linkage.exports, ([, name]) => name)) {
      this.file.exported(local).follow((value) => {
        for (const setters of facades.get(this.url) ?? []) for (const [as] of exported) setters[as]?.(value);
      });
    }
  }

  /** The file has run as far as it can without waiting. */
  markLoaded() {
    const { module } = this.file;
    module.loaded = true;
    // Node puts an empty Proxy behind the exports of a module in a cycle, to warn of those that are missing as yet.
    const behind = Object(module.exports) === module.exports && Object.getPrototypeOf(module.exports);
    if (types.isProxy(behind) && Reflect.ownKeys(behind).length === 0) {
      Reflect.setPrototypeOf(module.exports, Object.prototype);
    }
  }

  end() {
    if (runs.get(this.workspace) === this) runs.delete(this.workspace);
    for (const undo of this.#undoers) undo();
    if (this.#isFeeding) for (const [, local] of this.linkage.exports) this.file.exported(local).follow(undefined);
  }

  #requirable() {
    const exports = { get: () => this.facade.runSync().namespace };
    return Object.create(this.file.module, { loaded: { value: true }, exports });
  }
}

/** @type {(url: string, setters: Setters) => void} A facade calls this when it is evaluated. */
function connect(url, setters) {
  facades.set(url, [...(facades.get(url) ?? []), setters]);
  const run = runs.get(currentWorkspace());
  if (run?.url === url) run.feed();
}

function exposeRunningFiles() {
  const { loadCache } = loader;
  const usual = loadCache.get.bind(loadCache);
  /** @type {(url: string, type?: string) => unknown} */
  const get = (url, type) => {
    const run = runs.get(currentWorkspace());
    return run?.isModule && run.url === url ? run.facade : usual(url, type);
  };
  replace(loadCache, { get });
}

module.exports = { connect, exposeRunningFiles, Run };
