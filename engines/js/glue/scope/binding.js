'use strict';

const { runInThisContext } = require('node:vm');
const native = require('../base/native');
const { ForeignName } = require('./foreign_names');
const { globals, isAddedGlobal } = require('./globals');

const { defineProperty, setPrototypeOf } = Object;
const { missing } = native;

/**
 * @typedef {object} Surroundings
 * @property {(name: string) => unknown} builtIn
 * @property {import('../base/types').Holder} link
 * @property {object} view
 * @property {number} workspace
 * @property {boolean} isClosed
 */

/**
 * What rewritten code reads a name from. A bound name is an own property, which V8 compiles to a field access.
 * Writes go by way of `$koineSloppy` or `$koineStrict`, which are the cell itself for a variable that holds data.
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
setPrototypeOf(
  Cell.prototype,
  new Proxy(Object.create(null), {
    get: (_, name, /** @type {Cell} */ cell) => cell.$koineBinding.readUnbound(),
    set(_, name, value, /** @type {Cell} */ cell) {
      cell.$koineBinding.assignUnbound(value, false);
      return true;
    },
  }),
);

/** @type {ProxyHandler<any>} Stands for a cell that may not be written. */
const refusal = {
  get: (cell, name) => cell[name],
  set(/** @type {Cell} */ { $koineBinding: binding }, _, value) {
    if (binding.isBound) throw new TypeError('Assignment to constant variable.');
    binding.assignUnbound(value, true);
    return true;
  },
};

/** @type {ProxyHandler<any>} Stands for a cell whose binding must hear of each write, since it may hold a definition. */
const herald = {
  get: (cell, name) => cell[name],
  set(/** @type {Cell} */ { $koineBinding: binding }, _, value) {
    if (binding.isConstant) throw new TypeError('Assignment to constant variable.');
    if (binding.isBound) binding.assign(value);
    else binding.assignUnbound(value, false);
    return true;
  },
};

/** @param {string} name */
const isGlobalName = (name) => name in globalThis;
/** V8 answers that several times sooner in a function that is only ever asked one name, which costs a compilation. */
const readsBeforeOwnTest = 200;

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
  #herald = new Proxy(this.cell, herald);
  /** It has held data or followed an import. A script may then be about to write to the cell itself, at any time. */
  #changesUnheard = false;
  #isRemembered = false;
  #foreign = new ForeignName();
  #foreignReads = 0;
  #isGlobalName = isGlobalName;
  /** @type {{ value: unknown } | undefined} Holds the value while its changes must be heard. */
  #held;
  #isObserved = false;
  /** @type {((value: unknown) => void) | undefined} */
  #follower;
  /** @type {(() => void) | undefined} Takes a name that was assigned but never declared off `globalThis`. */
  #uncover;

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
    return this.isBound ? this.cell[this.name] : missing;
  }

  get isConstant() {
    return this.isBound && (this.kind === 'const' || this.kind === 'import');
  }

  /** As a script would read it, or `missing`. */
  lookUp() {
    return this.isBound ? this.cell[this.name] : this.inherited();
  }

  /** A script reads a name that the workspace does not have. */
  readUnbound() {
    const found = this.inherited();
    if (found === missing) throw notDefined(this.name);
    if (this.#foreignReads < readsBeforeOwnTest && this.#foreign.kept !== missing) this.#countForeignRead();
    return found;
  }

  /** What the name means where no script has bound it, or `missing`. */
  inherited() {
    const { name, surroundings } = this;
    let found = this.#foreign.kept;
    if (found !== missing && !this.#isGlobalName(name)) return found;
    found = surroundings.builtIn(name);
    if (found === missing) found = this.#foreign.find(surroundings.link, name);
    return found === missing && name in Object.getPrototypeOf(globalThis) ? Reflect.get(globalThis, name) : found;
  }

  /** Has C++ forget the workspace's definitions before the value changes. False where it cannot. */
  reportNextChange() {
    return (this.#isRemembered = !this.#changesUnheard);
  }

  /** @param {unknown} value */
  assign(value) {
    this.#announce(() => {
      this.#reportChange();
      if (value !== undefined && typeof value !== 'function') this.#changesUnheard = true;
      if (this.#held) this.#held.value = value;
      else this.#define({ value, writable: true });
      this.isBound = true;
      this.#route();
      this.#follower?.(value);
    });
  }

  /** @type {(value: unknown, isStrict: boolean) => void} A script assigns a name that the workspace does not have. */
  assignUnbound(value, isStrict) {
    const { name, surroundings } = this;
    if (isAddedGlobal(name)) {
      if (Reflect.set(globalThis, name, value) || !isStrict) return;
      throw new TypeError(`Cannot assign to read only property '${name}' of object '#<Object>'`);
    }
    const isNew = surroundings.builtIn(name) === missing;
    if (isNew && isStrict) throw notDefined(name);
    this.assign(value);
    if (isNew && !surroundings.isClosed) this.#uncover ??= globals.cover(name, surroundings.workspace, this);
  }

  /** @param {() => unknown} read An import follows its module's variable. */
  link(read) {
    if (this.#held) return this.assign(read());
    this.#reportChange();
    this.#changesUnheard = true;
    this.#define({ get: read, set: (value) => this.assign(value) });
    this.isBound = true;
    this.#route();
  }

  /** As `delete` does, which leaves a name that was declared. */
  remove() {
    if (this.kind) return false;
    if (!this.isBound) return !isAddedGlobal(this.name) || Reflect.deleteProperty(globalThis, this.name);
    this.unbind();
    return true;
  }

  unbind() {
    this.#announce(() => {
      this.#reportChange();
      if (!this.#held) delete this.cell[this.name];
      this.isBound = false;
      this.kind = undefined;
      this.leaveGlobals();
      this.#route();
    });
  }

  leaveGlobals() {
    this.#uncover?.();
    this.#uncover = undefined;
  }

  /** @param {import('../source/references').Declaration} kind */
  declare(kind) {
    this.kind = kind;
    this.isBorrowed = kind === 'import';
    this.leaveGlobals();
    this.#route();
  }

  watch() {
    this.#isObserved = true;
    this.#hold();
  }

  unwatch() {
    this.#isObserved = false;
    this.#release();
  }

  /** @param {((value: unknown) => void) | undefined} follower Gets the value now, and after each change. */
  follow(follower) {
    this.#follower = follower;
    if (!follower) return this.#release();
    this.#hold();
    follower(this.isBound ? this.value : undefined);
  }

  /** @param {() => void} change */
  #announce(change) {
    if (this.#isObserved) native.announce(this.surroundings.view, this.name, change);
    else change();
  }

  #countForeignRead() {
    if (++this.#foreignReads === 1) this.#bypassTraps();
    if (this.#foreignReads === readsBeforeOwnTest) this.#isGlobalName = runInThisContext('(name) => name in this');
  }

  /** For another language's function, which may be called in a loop: V8 inlines an accessor, and no Proxy's trap. */
  #bypassTraps() {
    const accessor = {
      __proto__: null,
      get: () => this.readUnbound(),
      set: (/** @type {unknown} */ value) => this.assignUnbound(value, false),
    };
    setPrototypeOf(this.cell, defineProperty({ __proto__: Cell.prototype }, this.name, accessor));
  }

  #reportChange() {
    if (this.#isRemembered) native.forgetDefinitions(this.surroundings.link);
    this.#isRemembered = false;
  }

  #hold() {
    const held = (this.#held = { value: this.value });
    this.#define({
      get: () => (this.isBound ? held.value : Reflect.get(Cell.prototype, this.name, this.cell)),
      set: (value) => (this.isBound ? this.assign(value) : this.assignUnbound(value, false)),
    });
  }

  #release() {
    if (this.#isObserved || this.#follower) return;
    const { value } = this;
    this.#held = undefined;
    if (this.isBound) this.assign(value);
    else delete this.cell[this.name];
  }

  /** @param {PropertyDescriptor} descriptor */
  #define(descriptor) {
    defineProperty(this.cell, this.name, /** @type {object} */ ({ __proto__: null, ...descriptor, configurable: true }));
  }

  #route() {
    const { cell, isConstant } = this;
    const writable = this.#changesUnheard ? cell : this.#herald;
    cell.$koineSloppy = isConstant ? this.#refusal : writable;
    cell.$koineStrict = isConstant || !this.isBound ? this.#refusal : writable;
  }
}

module.exports = { Binding };
