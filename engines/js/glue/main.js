'use strict';

/** @returns the functions that only a template and its children have. */
function startTemplate() {
  const { preload } = require('./forking/preload');
  const { emptyRandomCaches } = require('./forking/random');
  const { adoptProcess, freeze, hasWorkers, openChild, outliveJob, prepareTemplate } = require('./forking/template');
  const { warmUp } = require('./forking/warm_up');
  const { declineProgram } = require('./program/decline');
  const { beginProgram, preparePrograms } = require('./program/start');

  prepareTemplate();

  return {
    forgetBeforeExit: () => process.removeAllListeners('beforeExit'),
    adoptProcess,
    beginProgram,
    declineProgram,
    emptyRandomCaches,
    freeze,
    hasWorkers,
    openChild,
    outliveJob,
    preload,
    preparePrograms,
    warmUp,
  };
}

/**
 * Sets Node up for life inside the daemon.
 * @param {import('./base/types').Native} natives
 * @returns the functions that the C++ half calls by name, or the reason why this Node will not do.
 */
exports.start = (natives) => {
  Object.assign(require('./base/native'), natives);
  const mismatch = require('./node/internals').findMismatch();
  if (mismatch) return mismatch;
  if (natives.isForkable) require('./forking/random').seedEveryContext();
  require('./node/bindings').guardBindings();

  const { adapterFor, isAwaitable, readMember } = require('./exported/adapters');
  const { constructFor } = require('./exported/derive');
  const { exhibitOf } = require('./exported/exhibit');
  const { partsToCopy } = require('./exported/plain');
  const { hook, unhook } = require('./exported/hooks');
  const { display, operate } = require('./exported/operators');
  const { ignoreRejection, listen } = require('./exported/promises');
  const { assignSlice } = require('./exported/slices');
  const { forgetFile, loadedFiles } = require('./forking/preload');
  const { makeProxy } = require('./foreign/proxy');
  const { noteKeywords } = require('./foreign/subclass');
  const { describeThrown, escape, foreignError, refusal } = require('./base/errors');
  const { layoutOf } = require('./base/memory');
  const { carryActivities, repair, sharedFields } = require('./node/async_state');
  const { runExitHooks, runProgram } = require('./node/ending');
  const { hasFiniteWork } = require('./node/finite_work');
  const { refuseHugeArrays } = require('./node/huge_arrays');
  const { extendResolution, trackLoads } = require('./node/packages');
  const { confineProcess } = require('./node/process');
  const { trackResources } = require('./node/resources');
  const { confineSignals, hearWorkersSignal } = require('./node/signals');
  const { redirectStreams } = require('./node/streams');
  const { sweep } = require('./node/sweep');
  const { guardTimers } = require('./node/timers');
  const { completions } = require('./scope/completions');
  const { forgetForeignNames } = require('./scope/foreign_names');
  const { separateTimers } = require('./scope/globals');
  const { exposeRunningFiles } = require('./scope/running');
  const { Scope } = require('./scope/scope');
  const { hideRewrite } = require('./base/spelling');

  carryActivities();
  redirectStreams();
  confineProcess();
  if (!natives.isForkable) confineSignals();
  refuseHugeArrays(natives.overflowHeap);
  guardTimers();
  trackResources();
  extendResolution();
  trackLoads();
  exposeRunningFiles();
  separateTimers();
  hideRewrite();

  return {
    ...(natives.isForkable && startTemplate()),
    /** @type {(link: import('./base/types').Holder, workspace: number) => InstanceType<typeof Scope>} */
    makeScope: (link, workspace) => new Scope(link, workspace),
    /** @type {(scope: InstanceType<typeof Scope>, code: string, filename: string) => unknown} */
    evaluate: (scope, code, filename) =>
      natives.isPrivate
        ? runProgram(() => scope.evaluate(code, filename), filename !== '')
        : scope.evaluate(code, filename),
    /** @type {(scope: InstanceType<typeof Scope>, name: string) => unknown} */
    definition: (scope, name) => scope.definition(name),
    /** @type {(scope: InstanceType<typeof Scope>, name: string, found: unknown) => boolean} */
    followDefinition: (scope, name, found) => scope.followDefinition(name, found),
    routeInput: () => require('./input/route').routeInput(),
    /** @type {(result: unknown, isFile: boolean) => unknown} */
    outlastInput: (result, isFile) => require('./input/route').outlastInput(result, isFile),
    spin() {
      for (;;);
    },
    adapterFor,
    assignSlice,
    completions,
    constructFor,
    describeThrown,
    display,
    escape,
    exhibitOf,
    partsToCopy,
    foreignError,
    forgetFile,
    forgetForeignNames,
    hasFiniteWork,
    hearWorkersSignal,
    hook,
    ignoreRejection,
    isAwaitable,
    layoutOf,
    listen,
    loadedFiles,
    makeProxy,
    noteKeywords,
    operate,
    readMember,
    refusal,
    repair,
    runExitHooks,
    sharedFields,
    sweep,
    unhook,
  };
};
