'use strict';

const native = require('../native');

/** @typedef {{ inherited(name: string): unknown, view: object }} Surroundings */

/**
 * What rewritten code reads a name from. A bound name is an own property, which V8 compiles to a field access.
 * Writes go by way of `$koineSloppy` or `$koineStrict`, which are the cell itself wherever the write is allowed.
 */
class Cell {
  /** @type {Binding} */
  $koineBinding;
  /** @type {object} */
  $koineSloppy = this;
  /** @type {object} */
  $koineStrict = this;

  /** @param {Binding} binding */
  constructor(binding) {
    this.$koineBinding = binding;
  }
}

/** @type {(name: string) => Error} */
const notDefined = (name) => new ReferenceError(`${name} is not defined`);

Reflect.deleteProperty(Cell.prototype, 'constructor');
Object.setPrototypeOf(
  Cell.prototype,
  new Proxy(Object.create(null), {
    get(_, name, /** @type {Cell} */ { $koineBinding: binding }) {
      const found = binding.surroundings.inherited(binding.name);
      if (found === native.missing) throw notDefined(binding.name);
      return found;
    },
    set(_, name, value, /** @type {Cell} */ cell) {
      cell.$koineBinding.bind(value);
      return true;
    },
  }),
);

/** @type {ProxyHandler<any>} Stands for a cell that may not be written. */
const refusal = {
  get: (cell, name) => cell[name],
  set(/** @type {Cell} */ { $koineBinding: binding }, _, value) {
    if (binding.isBound) throw new TypeError('Assignment to constant variable.');
    if (!binding.kind && !(binding.name in globalThis)) throw notDefined(binding.name);
    binding.assign(value);
    return true;
  },
};

/** One top-level name of one workspace. */
class Binding {
  isBound = false;
  /** @type {import('../source/references').Declaration | undefined} */
  kind;
  /** It names something of a library's, which the workspace did not define. */
  isBorrowed = false;
  /** @type {any} */
  cell = new Cell(this);
  #refusal = new Proxy(this.cell, refusal);
  /** @type {{ value: unknown } | undefined} Holds the value while the name is observed. */
  #watched;

  /**
   * @param {string} name
   * @param {Surroundings} surroundings
   */
  constructor(name, surroundings) {
    this.name = name;
    this.surroundings = surroundings;
    this.#route();
  }

  /** The workspace's own value, or `missing`. */
  get value() {
    return this.isBound ? this.cell[this.name] : native.missing;
  }

  /** As a script would read it, or `missing`. */
  lookUp() {
    return this.isBound ? this.cell[this.name] : this.surroundings.inherited(this.name);
  }

  /** @param {unknown} value */
  assign(value) {
    this.cell[this.name] = value;
  }

  /** @param {unknown} value */
  bind(value) {
    if (this.#watched) this.#watched.value = value;
    else this.#define({ value, writable: true });
    this.isBound = true;
    this.#route();
  }

  /** @param {() => unknown} read An import follows its module's variable. */
  link(read) {
    if (this.#watched) return this.assign(read());
    this.#define({ get: read, set: (value) => this.bind(value) });
    this.isBound = true;
    this.#route();
  }

  unbind() {
    const forget = () => {
      if (!this.#watched) delete this.cell[this.name];
      this.isBound = false;
      this.kind = undefined;
      this.#route();
    };
    if (this.#watched) native.announce(this.surroundings.view, this.name, forget);
    else forget();
  }

  /** @param {import('../source/references').Declaration} kind */
  declare(kind) {
    this.kind = kind;
    this.isBorrowed = kind === 'import';
    if (kind === 'var' && !this.isBound) this.assign(undefined);
    this.#route();
  }

  watch() {
    const watched = (this.#watched = { value: this.value });
    this.#define({
      get: () => (this.isBound ? watched.value : Reflect.get(Cell.prototype, this.name, this.cell)),
      set: (value) => native.announce(this.surroundings.view, this.name, () => this.bind(value)),
    });
  }

  unwatch() {
    const { value } = this;
    this.#watched = undefined;
    if (this.isBound) this.bind(value);
    else delete this.cell[this.name];
  }

  /** @param {PropertyDescriptor} descriptor */
  #define(descriptor) {
    Object.defineProperty(this.cell, this.name, { ...descriptor, configurable: true });
  }

  #route() {
    const { cell } = this;
    const isConstant = this.isBound && (this.kind === 'const' || this.kind === 'import');
    cell.$koineSloppy = isConstant ? this.#refusal : cell;
    cell.$koineStrict = isConstant || !this.isBound ? this.#refusal : cell;
  }
}

module.exports = { Binding };
