'use strict';
// Libraries keep `process.stdin`, and all workspaces share them. So it is a relay to the running request's own stream.

const { knownReader } = require('./reader');
const { adoptInterfaces } = require('./readline');
const { Input } = require('./stream');

/** @type {WeakMap<object, InstanceType<typeof Input>>} By their request's Reader. */
const streams = new WeakMap();

function currentInput() {
  const reader = knownReader();
  return reader && streams.getOrInsertComputed(reader, () => new Input());
}

/** @type {(stock: () => object) => object} `stock` gives the stream of the requests that take no input. */
exports.makeRelay = (stock) => {
  const target = () => currentInput() ?? stock();
  const relay = new Proxy(Object.create(Input.prototype), {
    get(_, key) {
      const stream = target();
      const value = Reflect.get(stream, key);
      return typeof value === 'function' && key !== 'constructor' ? value.bind(stream) : value;
    },
    set: (_, key, value) => Reflect.set(target(), key, value),
    has: (_, key) => key in target(),
    deleteProperty: (_, key) => Reflect.deleteProperty(target(), key),
    defineProperty: (_, key, descriptor) => Reflect.defineProperty(target(), key, descriptor),
    getPrototypeOf: () => Object.getPrototypeOf(target()),
  });
  adoptInterfaces((stream) => (stream === relay ? currentInput() : stream instanceof Input ? stream : undefined));
  return relay;
};
