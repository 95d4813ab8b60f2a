// Places: a path under a remote object, a language's top level, or the registry.

/** @import { Handle } from './handles.js' */
/** @import { Path, Where } from './index.js' */

/** @typedef {{handle?: Handle, earlier?: number, language?: string}} Root `earlier` is a request of the same batch. */

export class Place {
  /**
   * @param {Root} root
   * @param {readonly unknown[]} path
   */
  constructor(root, path = []) {
    this.root = root;
    this.path = path;
  }

  /** @param {readonly unknown[]} keys */
  child(...keys) {
    return new Place(this.root, [...this.path, ...keys]);
  }

  toString() {
    const { handle, language = 'shared' } = this.root;
    return [handle ? `${handle.language} ${handle.type}` : language, ...this.path].join('.');
  }
}

/** @type {WeakMap<object, Place>} What each proxy, and each member of a batch, stands for. */
export const places = new WeakMap();

/**
 * @param {Where} where
 * @returns {Place}
 */
export function placeOf(where) {
  if (typeof where === 'string') return new Place({}, where ? where.split('.') : []);
  if (Array.isArray(where)) return new Place({}, [...where]);
  const place = where instanceof Place ? where : places.get(where);
  if (!place) throw new TypeError('a place is a dotted string, an array of keys or a proxy');
  return place;
}

/**
 * @param {Where} root
 * @param {Path} path
 */
export function at(root, path) {
  return placeOf(root).child(...placeOf(path).path);
}
