'use strict';

/** The low bits of an object's traits, as traits.cpp packs them. */
exports.Kind = Object.freeze({ object: 0, function: 1, list: 2, map: 3, promise: 4, mask: 7 });

/** The bits above those. */
exports.Trait = Object.freeze({
  isClass: 8,
  callable: 16,
  plain: 32,
  iterable: 64,
  asyncIterable: 128,
  iterator: 256,
  hasBuffer: 512,
});
