'use strict';
// Other languages' functions by their bare names, each kept for as long as the name is known to mean the same.

const native = require('../base/native');

const { editionOfNames, missing } = native;

const mostKept = 256;

/** @type {ForeignName[]} */
let keepers = [];

/** Lets go of all that are kept. */
function forgetForeignNames() {
  for (let index = 0; index < keepers.length; index++) keepers[index].forget();
  keepers = [];
}

/** One name, as one workspace's scripts see it. */
class ForeignName {
  /** @type {unknown} */
  #kept = missing;
  #edition = 0;

  /** What `find` would give, or `missing` where it has to be asked. */
  get kept() {
    return this.#edition === editionOfNames[0] ? this.#kept : missing;
  }

  /** @type {(link: import('../base/types').Holder, name: string) => unknown} Or `missing`. */
  find(link, name) {
    const edition = editionOfNames[0];
    const known = native.recallName(link, name);
    if (known === missing) return native.findName(link, name);
    if (keepers.length >= mostKept) forgetForeignNames();
    if (this.#kept === missing) keepers[keepers.length] = this;
    this.#kept = known;
    this.#edition = edition;
    return known;
  }

  forget() {
    this.#kept = missing;
  }
}

module.exports = { forgetForeignNames, ForeignName };
