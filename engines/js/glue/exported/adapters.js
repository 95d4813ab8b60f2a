'use strict';

const { types } = require('node:util');
const { hasReadMethod } = require('../base/native');
const { listAdapter, mapAdapter, recordAdapter } = require('./containers');
const { isThenable, ObjectAdapter } = require('./object');
const { isRecord } = require('./plain');

/** @typedef {InstanceType<typeof ObjectAdapter>} Adapter */

const objectAdapter = new ObjectAdapter();

/** @type {WeakMap<object, Adapter>} */
const adopted = new WeakMap();

/** @type {(value: unknown) => Adapter} */
exports.adapterFor = (value) => {
  if (typeof value !== 'object' || value === null) return objectAdapter;
  if (Array.isArray(value)) return listAdapter;
  if (types.isProxy(value)) return adopted.get(value) ?? objectAdapter;
  if (isRecord(value)) return recordAdapter;
  return types.isMap(value) ? mapAdapter : objectAdapter;
};

/** @type {(proxy: object, adapter: Adapter) => object} Gives one of the glue's own Proxies an adapter. */
exports.adoptAdapter = (proxy, adapter) => {
  adopted.set(proxy, adapter);
  return proxy;
};

/**
 * The adapter's `get` and, of a function, its `isMethod`, in one call from C++.
 * @type {(adapter: Adapter, value: any, key: unknown, access: import('../base/types').Access) => unknown}
 */
exports.readMember = (adapter, value, key, access) => {
  const found = adapter.get(value, key, access);
  if (typeof found === 'function') hasReadMethod[0] = adapter.isMethod(value, key) ? 1 : 0;
  return found;
};

/** @param {object} value */
exports.isAwaitable = (value) => typeof value === 'object' && !adopted.has(value) && isThenable(value);
