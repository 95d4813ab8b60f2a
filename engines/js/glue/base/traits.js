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

/** The highest bits. Only those are named that the glue has a use for. */
exports.Role = Object.freeze({
  path: 1 << 10,
  file: 2 << 10,
  socket: 3 << 10,
  errorClass: 6 << 10,
  literal: 7 << 10,
  mask: 15 << 10,
});
