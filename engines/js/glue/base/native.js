'use strict';

/**
 * The engine's C++ half, which main.js fills in before it loads anything else.
 * @type {import('./types').Native}
 */
module.exports = /** @type {any} */ ({});
