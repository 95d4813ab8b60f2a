'use strict';

const native = require('../base/native');
const { Resources } = require('../foreign/managers');
const { rewriteEvaluated } = require('../source/rewrite');
const { cell, prefix, tidy } = require('../base/spelling');

/** @typedef {InstanceType<typeof import('./scope').Scope>} Scope */
/** @typedef {import('../source/references').Site} Site */
/** @typedef {{ $koineBinding: { name: string, lookUp(): unknown, remove(): boolean } }} Cell */

const builtInEval = globalThis.eval;

/** What a rewritten script calls, under the name `$koine`. */
class Support {
  #scope;
  /** @type {Record<string, Cell>} The cells that the code of a direct `eval` uses, by their spelling. */
  cells = Object.create(null);

  /**
   * @param {Scope} scope
   * @param {InstanceType<typeof import('./file').File>} file
   */
  constructor(scope, file) {
    this.#scope = scope;
    this.file = file;
  }

  /** For `import.meta`. */
  get import() {
    return this.file;
  }

  /** @type {(name: string, kind: 'let' | 'const', value: unknown, isBorrowed: boolean) => Cell} */
  define(name, kind, value, isBorrowed) {
    const binding = this.#scope.binding(name);
    binding.declare(kind);
    binding.isBorrowed = isBorrowed;
    binding.assign(value);
    return binding.cell;
  }

  /** @param {Cell} cell The operand of `typeof`. */
  peek(cell) {
    const value = cell.$koineBinding.lookUp();
    return value === native.missing ? undefined : value;
  }

  /** @param {Cell} cell The operand of `delete`. Gives an object on which that has the same result. */
  target({ $koineBinding: binding }) {
    return binding.remove() ? {} : Object.freeze({ [binding.name]: true });
  }

  /** @param {unknown} thrown What a `catch` has caught. */
  tidy(thrown) {
    tidy(thrown);
  }

  /** For a block that has a `using`. */
  resources() {
    return new Resources();
  }

  /** Lets a stop end a loop that spends its time waiting, where no interrupt would find it. */
  checkRunning() {
    native.checkRunning(true);
  }

  /** @type {(callee: unknown, site: Site, text: unknown) => unknown} For the argument of a direct `eval`. */
  rewrite(callee, site, text) {
    if (callee !== builtInEval || typeof text !== 'string') return text;
    const { code, cells } = rewriteEvaluated(text, site);
    for (const name of cells) this.cells[cell(name)] = this.#scope.binding(name).cell;
    return code;
  }

  /** @param {string[]} names The variables of a top-level `eval`, which `delete` can remove. */
  hoist(names) {
    for (const name of names) {
      const binding = this.#scope.binding(name);
      if (!binding.isBound) binding.assign(this.file.initialValue(name));
      else if (binding.isConstant) binding.declare('var');
    }
  }

  /**
   * A cell for a variable of the code's own, such as one that an `eval` has added to a function.
   * @type {(name: string, get: () => unknown, set: (value: unknown) => void, remove: () => boolean) => Cell}
   */
  local(name, get, set, remove) {
    const local = Object.defineProperty({ $koineBinding: { name, lookUp: get, remove } }, name, { get, set });
    return Object.assign(local, { $koineSloppy: local, $koineStrict: local });
  }

  /**
   * The body of a `with` is not rewritten. It finds the top-level names in this object, which lies around its own.
   * @param {string[]} locals The names that hide them there.
   */
  surround(locals) {
    /** @param {string | symbol} name */
    const bindingOf = (name) => this.#scope.binding(String(name));
    /** @param {string} name */
    const isHidden = (name) => name === 'eval' || name.startsWith(prefix) || locals.includes(name);
    return new Proxy(Object.create(null), {
      has: (_, name) => typeof name === 'string' && !isHidden(name) && bindingOf(name).lookUp() !== native.missing,
      get: (_, name) => (typeof name === 'string' ? this.peek(bindingOf(name).cell) : undefined),
      set: (_, name, value) => Reflect.set(bindingOf(name).cell.$koineSloppy, name, value),
      deleteProperty: (_, name) => bindingOf(name).remove(),
    });
  }
}

module.exports = { Support };
