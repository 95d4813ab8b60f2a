'use strict';
// JavaScript turns the `mask` of `frame[mask]` into text just before it uses the key. That leads back to the object.

const native = require('../base/native');
const { Kind, Role, Trait } = require('../base/traits');

/** @type {string | undefined} */
let spelling;
let spellersTraits = 0;

/** @type {(handler: import('../base/types').Holder & { traits: number }, text: string) => string} Gives the text. */
exports.noteSpelling = (handler, text) => {
  native.noteSpelt(handler);
  spellersTraits = handler.traits;
  return (spelling = text);
};

/**
 * One of JavaScript's own arrays leaves no trace in a key but its commas. This is for a key that the object lacks.
 * @type {(handler: import('../base/types').Holder & { traits: number }, key: string) => void}
 */
exports.refuseJoinedArray = (handler, key) => {
  if (!key.includes(',') || (handler.traits & Kind.mask) === Kind.map) return;
  const parts = key.split(',');
  if (!parts.every((part) => part === 'true' || part === 'false' || native.has(handler, part))) return;
  throw new TypeError('an array in square brackets becomes text: write koine.item(object, array), or koine.setItem');
};

/**
 * The proxy that has just been turned into `key`, if one has. It `isCertain` where nobody could have meant the text:
 * that of a literal, or that of a collection as the key of anything but a map.
 * @type {(key: string, traits: number) => { subscript: unknown, isCertain: boolean } | undefined}
 */
exports.subscriptBehind = (key, traits) => {
  if (key !== spelling) return (spelling = undefined);
  const subscript = native.lastSpelt();
  if (subscript === native.missing) return undefined;
  const isCollection = (spellersTraits & Trait.iterable) !== 0 && /\W/.test(key);
  const isLiteral = (spellersTraits & Role.mask) === Role.literal;
  return { subscript, isCertain: isLiteral || (isCollection && (traits & Kind.mask) !== Kind.map) };
};
