'use strict';
// What the glue puts in place of Node's own, kept so that a program can run on Node as it comes.

/** @type {{ holder: object, key: string, stock: PropertyDescriptor | undefined, ours: PropertyDescriptor }[]} */
const replacements = [];

/** A preloaded library may have kept or wrapped a replacement, which must then defer to Node's own. */
const mode = { isStock: false };

/** @type {(holder: object, key: string, descriptor: PropertyDescriptor) => void} */
function redefine(holder, key, descriptor) {
  const stock = Object.getOwnPropertyDescriptor(holder, key);
  const ours = { configurable: true, enumerable: stock?.enumerable ?? false, ...descriptor };
  replacements.push({ holder, key, stock, ours });
  Object.defineProperty(holder, key, ours);
}

/** @type {(holder: object, values: Record<string, unknown>) => void} */
function replace(holder, values) {
  for (const [key, value] of Object.entries(values)) redefine(holder, key, { value, writable: true });
}

/** @type {(holder: object, key: string, from?: PropertyDescriptor, to?: PropertyDescriptor) => void} */
function exchange(holder, key, from, to) {
  const now = Object.getOwnPropertyDescriptor(holder, key);
  if (now?.value !== from?.value || now?.get !== from?.get) return;
  if (to) Reflect.defineProperty(holder, key, to);
  else Reflect.deleteProperty(holder, key);
}

/** @type {(holder: object, key: string) => void} */
function restore(holder, key) {
  const found = replacements.find((entry) => entry.holder === holder && entry.key === key);
  if (found) exchange(holder, key, found.ours, found.stock);
}

function restoreAll() {
  mode.isStock = true;
  for (const { holder, key, stock, ours } of replacements) exchange(holder, key, ours, stock);
}

function replaceAgain() {
  mode.isStock = false;
  for (const { holder, key, stock, ours } of replacements) exchange(holder, key, stock, ours);
}

module.exports = { mode, redefine, replace, replaceAgain, restore, restoreAll };
