'use strict';
// Timers and ticks that a stop can end without harm to the others in their queue.

const timers = require('node:timers');
const native = require('../base/native');
const { mode, replace } = require('../base/replacements');
const { heldByActivity, heldByScope } = require('./sweep');

const { immediateQueue, timerListMap } = native.requireInternal('internal/timers');

/** @typedef {{ isClosed: boolean, workspace: number, link: import('../base/types').Holder }} Scope */

const names = /** @type {const} */ (['setTimeout', 'setInterval', 'setImmediate']);

/** @type {Record<string, any>} */
const stock = { ...timers };

/** Marks the callback of a script's timer with the function that files the timer under its owner. */
const hold = Symbol('hold');

/** @type {(name: string, prepare: (callback: Function) => Function) => Function} It inherits `util.promisify.custom`. */
function scheduler(name, prepare) {
  /** @type {(callback: unknown, ...rest: unknown[]) => unknown} */
  const schedule = (callback, ...rest) => {
    if (mode.isStock) return stock[name](callback, ...rest);
    native.checkRunning(false);
    // The loop turns on for other languages' exit hooks, where Node's would have ended.
    if (Reflect.get(process, '_exiting')) callback = () => {};
    /** @type {any} */
    const prepared = typeof callback === 'function' ? prepare(callback) : callback;
    const timer = stock[name](prepared, ...rest);
    if (name !== 'setImmediate') prepared[hold]?.(timer);
    return timer;
  };
  return Object.setPrototypeOf(schedule, stock[name]);
}

/** @type {(callback: Function) => Function} */
const guarded = (callback) =>
  /** @this {any} */
  function (/** @type {unknown[]} */ ...args) {
    if (!native.guard(callback, this, true, ...args)) this.close?.();
  };

/**
 * A script's timer ends with the Activity that set it. One that a function sets while it serves another workspace
 * belongs to the function's own, so that a module's timers outlast the client that called it.
 * @type {(callback: Function, scope: Scope) => Function}
 */
function owned(callback, scope) {
  let activity = native.currentActivity();
  const servesOthers = !scope.isClosed && (!activity || native.workspaceOf(activity) !== scope.workspace);
  let isAdopted = false;
  const isStopped = () => activity !== undefined && native.isStopped(activity);
  const over = () => (servesOthers ? scope.isClosed || (isAdopted && isStopped()) : isStopped());
  /** @type {ReturnType<typeof heldByScope> | undefined} */
  let holdings;

  /** @this {any} */
  function fire(/** @type {unknown[]} */ ...args) {
    if (over()) return this.close?.();
    if (servesOthers) {
      activity = native.beginActivity(scope.link);
      isAdopted = true;
    }
    native.guard(callback, this, true, ...args);
    // An interval comes again, and so does a timer that its callback has refreshed.
    if (this._repeat || this._idleNext) holdings?.add(this);
    else holdings?.delete(this);
  }
  return Object.assign(fire, {
    [hold](/** @type {NodeJS.Timeout} */ timer) {
      holdings = servesOthers ? heldByScope(scope) : activity && heldByActivity(activity);
      holdings?.add(timer);
    },
  });
}

/** @type {(scope: Scope) => Record<string, Function>} */
exports.timersFor = (scope) =>
  Object.fromEntries(names.map((name) => [name, scheduler(name, (callback) => owned(callback, scope))]));

/** @returns {Generator<NodeJS.Timeout & { _repeat: unknown }>} */
exports.activeTimers = function* () {
  for (const list of Object.values(timerListMap)) {
    for (let timer = list._idleNext; timer !== list; timer = timer._idleNext) yield timer;
  }
};

exports.guardTimers = () => {
  for (const name of names) {
    const schedule = scheduler(name, name === 'setImmediate' ? (callback) => callback : guarded);
    for (const holder of [globalThis, timers]) replace(holder, { [name]: schedule });
  }
  // Immediates get their guard here, so that Node's own have one too.
  const { append } = immediateQueue;
  replace(immediateQueue, {
    append(/** @type {any} */ immediate) {
      if (!immediate._onImmediate[hold]) immediate._onImmediate = guarded(immediate._onImmediate);
      append.call(immediateQueue, immediate);
    },
  });
  const { nextTick } = process;
  replace(process, {
    nextTick: (/** @type {Function} */ callback, /** @type {unknown[]} */ ...args) => {
      if (typeof callback !== 'function') nextTick(callback);
      nextTick(native.guard, callback, undefined, false, ...args);
    },
  });
};
