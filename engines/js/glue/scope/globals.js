'use strict';
// How the one `globalThis` relates to each workspace's names.

const native = require('../base/native');
const { openScopes } = require('../node/process');
const { currentWorkspace, Overlay } = require('./overlay');

const runtimeNames = new Set(Object.getOwnPropertyNames(globalThis));

const timerNames = ['setTimeout', 'setInterval', 'setImmediate', 'clearTimeout', 'clearInterval', 'clearImmediate'];

/** @type {Map<string, unknown>} */
const usualTimers = new Map();

/** Shows a workspace's undeclared names to the code that runs for it. */
const globals = new Overlay(globalThis);

/** @param {string} name Whether a script or a library has put it on `globalThis`, for everyone. */
const isAddedGlobal = (name) => !runtimeNames.has(name) && globals.hasCommon(name);

/** @param {string} name */
const isReplacedTimer = (name) => usualTimers.has(name) && Reflect.get(globalThis, name) !== usualTimers.get(name);

/** Keeps the fake timers of one workspace's tests from stopping the clock in the others. */
function separateTimers() {
  for (const name of timerNames) {
    const usual = Reflect.get(globalThis, name);
    usualTimers.set(name, usual);
    /** @type {WeakMap<object, unknown>} By scope. */
    const replacements = new WeakMap();
    const currentScope = () => openScopes.get(currentWorkspace() ?? 0) ?? openScopes;
    native.intercept(globalThis, name, true, {
      get value() {
        const scope = currentScope();
        return replacements.has(scope) ? replacements.get(scope) : usual;
      },
      assign: (value) => void replacements.set(currentScope(), value),
    });
  }
}

module.exports = { globals, isAddedGlobal, isReplacedTimer, separateTimers };
