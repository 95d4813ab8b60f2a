import { places } from './places.js';

/** @import { Client } from './index.js' */
/** @import { Place } from './places.js' */

/**
 * Properties only lengthen a path. Awaiting one reads it, and calling one calls it: one request either way.
 * @param {Client} client
 * @param {Place} place
 * @returns {any}
 */
export function makeProxy(client, place) {
  const describe = () => `[proxy of ${place}]`;
  const target = Object.assign(function () {}, { [Symbol.for('nodejs.util.inspect.custom')]: describe });
  const refuse = (/** @type {string} */ method) => () => {
    throw new TypeError(`a change to a remote object must be awaited: use client.${method}()`);
  };
  const proxy = new Proxy(target, {
    get(_, key) {
      switch (key) {
        case 'then':
          // A whole object is no thenable, or no promise could give it as its result.
          return place.path.length ? (/** @type {any[]} */ ...handlers) => client.get(place).then(...handlers) : undefined;
        case 'toJSON':
        case Symbol.toPrimitive:
          return describe;
        case Symbol.asyncIterator:
          return () => client.iterate(place);
        case Symbol.dispose:
          return () => client.release(place);
        default:
          return typeof key === 'symbol' ? undefined : makeProxy(client, place.child(key));
      }
    },
    apply: (_, __, args) => client.call(place, ...args),
    construct: (_, args) => client.construct(place, ...args),
    set: refuse('set'),
    deleteProperty: refuse('delete'),
  });
  places.set(proxy, place);
  return proxy;
}
