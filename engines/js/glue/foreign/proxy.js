'use strict';

const { inspect } = require('node:util');
const { Kind, Trait } = require('../base/traits');
const { ClassHandler, FunctionHandler, PromiseHandler } = require('./callable');
const { ListHandler } = require('./list');
const { MapHandler } = require('./map');
const { handlerOf, ObjectHandler } = require('./object');

/** @type {(target: object) => object} `util.inspect` looks past a Proxy's traps, at its target. */
const inspectable = (target) =>
  Object.defineProperty(target, inspect.custom, {
    configurable: true,
    value() {
      return Reflect.get(handlerOf(this).natives, inspect.custom).call(this);
    },
  });

const objectTarget = inspectable({});
const listTarget = inspectable([]);
// A bound function can be constructed, and has no fixed properties that the traps would have to report.
const functionTarget = inspectable(function () {}.bind(null));

/** @param {number} traits */
exports.makeProxy = (traits) => {
  if (traits & Trait.isClass) {
    const handler = new ClassHandler(traits);
    return (handler.proxy = new Proxy(/** @type {any} */ (functionTarget), handler));
  }
  switch (traits & Trait.callable ? Kind.function : traits & Kind.mask) {
    case Kind.function:
      return new Proxy(functionTarget, new FunctionHandler(traits));
    case Kind.list:
      return new Proxy(listTarget, new ListHandler(traits));
    case Kind.map:
      return new Proxy(objectTarget, new MapHandler(traits));
    case Kind.promise:
      return new Proxy(objectTarget, new PromiseHandler(traits));
    default:
      return new Proxy(objectTarget, new ObjectHandler(traits));
  }
};
