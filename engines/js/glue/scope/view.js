'use strict';
// A scope's names as an object.

const { inspect } = require('node:util');
const { ObjectAdapter } = require('../exported/object');
const native = require('../base/native');
const { Kind } = require('../base/traits');

/** @typedef {InstanceType<typeof import('./scope').Scope>} Scope */

const { missing } = native;

class ScopeAdapter extends ObjectAdapter {
  /** @param {Scope} scope */
  constructor(scope) {
    super();
    this.scope = scope;
  }

  traits() {
    return Kind.object;
  }

  /** @type {(view: unknown, key: unknown) => unknown} */
  get(_, key) {
    if (typeof key !== 'string') return missing;
    return this.scope.isBound(key) ? this.scope.binding(key).value : this.scope.builtIn(key);
  }

  /** @type {(view: unknown, key: unknown, access: unknown, value: unknown) => undefined} */
  set(_, key, access, value) {
    if (typeof key !== 'string') throw new TypeError(`a top-level name is a string, not ${inspect(key)}`);
    const binding = this.scope.binding(key);
    binding.declare('let');
    binding.assign(value);
  }

  /** @type {(view: unknown, key: unknown) => boolean} */
  has(view, key) {
    return this.get(view, key) !== missing;
  }

  /** @type {(view: unknown, key: any) => boolean} */
  remove(_, key) {
    const wasBound = this.scope.isBound(key);
    if (wasBound) this.scope.binding(key).unbind();
    return wasBound;
  }

  isMethod() {
    return false;
  }

  keys() {
    return this.scope.bindings.map(({ name }) => name);
  }

  contents() {
    return this.keys().flatMap((name) => [name, this.scope.binding(name).value]);
  }

  members() {
    return this.keys();
  }

  /** @type {(view: unknown, key: string) => string} */
  hook(_, key) {
    this.scope.binding(key).watch();
    return '';
  }

  /** @type {(view: unknown, key: string) => void} */
  unhook(_, key) {
    this.scope.binding(key).unwatch();
  }
}

/** @type {(scope: Scope) => [view: object, adapter: ScopeAdapter]} */
exports.makeView = (scope) => {
  const names = new ScopeAdapter(scope);
  const view = new Proxy(
    { [inspect.custom]: () => `[JavaScript scope: ${names.keys().join(', ')}]` },
    {
      get(_, key) {
        const found = names.get(_, key);
        return found === missing ? Reflect.get(Object.prototype, key) : found;
      },
      set: (_, key, value) => names.set(_, key, 'member', value) ?? true,
      has: (_, key) => names.has(_, key),
      deleteProperty: (_, key) => names.remove(_, key) || true,
      ownKeys: () => names.keys(),
      getOwnPropertyDescriptor(_, key) {
        if (typeof key !== 'string' || !scope.isBound(key)) return undefined;
        return { value: names.get(_, key), writable: true, enumerable: true, configurable: true };
      },
    },
  );
  return [view, names];
};
