'use strict';
// The `koine` object.

const { inspect } = require('node:util');
const { display } = require('../exported/exhibit');
const { within } = require('../foreign/managers');
const { stream } = require('../foreign/stream');
const { ForeignError } = require('./errors');
const { view } = require('./memory');
const native = require('./native');

const additions = {
  display,
  ForeignError,
  stream,
  using: within,
  view,
  with: within,
  /** @param {unknown} value */
  ref: (value) => native.mark('ref', value),
  /** @param {unknown} body */
  block(body) {
    if (typeof body !== 'function') throw new TypeError(`koine.block takes a function, not ${inspect(body)}`);
    return native.mark('block', body);
  },
  /** @param {any} map */
  kwargs(map) {
    if (typeof map !== 'object' || map === null || Array.isArray(map)) {
      throw new TypeError(`koine.kwargs takes an object or a Map, not ${inspect(map)}`);
    }
    const namesAndValues = [];
    for (const [name, value] of map instanceof Map ? map : Object.entries(map)) {
      if (typeof name !== 'string') throw new TypeError('the name of a keyword is a string');
      namesAndValues.push(name, value);
    }
    return native.mark('keywords', namesAndValues);
  },
};

/** @type {(name: string) => string} */
const snakeCase = (name) => name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
/** @type {(name: string) => string} */
const camelCase = (name) => name.replace(/_([a-z])/g, (_, letter) => letter.toUpperCase());

/** @type {(daemon: any) => any} The daemon's part in camelCase, and the additions. */
exports.makeApi = (daemon) => {
  const handler = native.handlerOf(daemon);
  /** @type {(name: string | symbol) => any} */
  const member = (name) => (typeof name === 'string' ? native.get(handler, snakeCase(name)) : native.missing);
  return new Proxy(/** @type {any} */ ({ __proto__: { [inspect.custom]: () => '[koine]' }, ...additions }), {
    get(known, name) {
      if (name in known) return known[name];
      const found = member(name);
      if (typeof found === 'function') known[name] = found;
      return found === native.missing ? undefined : found;
    },
    has: (known, name) => name in known || member(name) !== native.missing,
    ownKeys: (known) => [...new Set([...Object.keys(daemon).map(camelCase), ...Reflect.ownKeys(known)])],
    getOwnPropertyDescriptor(known, name) {
      const own = Reflect.getOwnPropertyDescriptor(known, name);
      if (own || typeof name !== 'string' || !Object.keys(daemon).includes(snakeCase(name))) return own;
      return { get: () => member(name), enumerable: true, configurable: true };
    },
  });
};
