'use strict';
// Deno's convention for rich output: a method under `Symbol.for('Jupyter.display')` gives a bundle, or a promise of one.

const native = require('../base/native');
const { isThenable } = require('./object');

const displayKey = Symbol.for('Jupyter.display');

/** An object that is ready to be shown. */
class Exhibit {
  /**
   * @param {object} value
   * @param {() => unknown} [offer] Gives the bundle that it offers, or throws.
   */
  constructor(value, offer) {
    this.value = value;
    this.offer = offer;
  }
}

/** @type {(value: any, mayWait: boolean) => Exhibit | Promise<Exhibit>} */
exports.exhibitOf = (value, mayWait) => {
  if (value instanceof Exhibit) return value;
  if (!(displayKey in value)) return new Exhibit(value);
  const offer = () => (typeof value[displayKey] === 'function' ? value[displayKey]() : undefined);
  if (mayWait) return new Exhibit(value, offer);

  /** @param {unknown} bundle */
  const offering = (bundle) => new Exhibit(value, () => bundle);
  /** @param {unknown} error */
  const failing = (error) =>
    new Exhibit(value, () => {
      throw error;
    });
  try {
    const bundle = offer();
    return isThenable(Object(bundle)) ? Promise.resolve(bundle).then(offering, failing) : offering(bundle);
  } catch (error) {
    return failing(error);
  }
};

/** @type {(...values: unknown[]) => Promise<void> | undefined} `koine.display`. */
function display(...values) {
  for (const [index, value] of values.entries()) {
    const pending = native.show(value);
    if (pending) return pending.then((ready) => display(ready, ...values.slice(index + 1)));
  }
}
exports.display = display;
