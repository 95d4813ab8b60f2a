/** @import { PatchStep } from './index.js' */

/**
 * Applies a JSON Patch from the daemon. The new document shares its unchanged parts with the old one, which is
 * left as it was.
 * @param {any} document
 * @param {PatchStep[]} steps
 */
export function patched(document, steps) {
  const holder = { '': document };
  // Each container is copied once, however many steps touch it.
  const copies = new Set();
  for (const { op, path, value } of steps) {
    const keys = path.split('/').map((key) => key.replaceAll('~1', '/').replaceAll('~0', '~'));
    const last = /** @type {string} */ (keys.pop());
    /** @type {any} */
    let parent = holder;
    for (const key of keys) {
      if (!copies.has(parent[key])) {
        put(parent, key, Array.isArray(parent[key]) ? [...parent[key]] : { ...parent[key] });
        copies.add(parent[key]);
      }
      parent = parent[key];
    }
    if (Array.isArray(parent) && op === 'add') parent.splice(last === '-' ? parent.length : Number(last), 0, value);
    else if (Array.isArray(parent) && op === 'remove') parent.splice(Number(last), 1);
    else if (op === 'remove') delete parent[last];
    else put(parent, last, value);
  }
  return holder[''] ?? null;
}

/**
 * An assignment would treat the key `__proto__` as an order.
 * @param {object} container
 * @param {string} key
 * @param {unknown} value
 */
function put(container, key, value) {
  Object.defineProperty(container, key, { value, writable: true, enumerable: true, configurable: true });
}
