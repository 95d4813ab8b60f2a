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
