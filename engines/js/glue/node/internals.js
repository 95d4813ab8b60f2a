'use strict';
// Every private part of Node and V8 that the engine relies on, and the check that this build has it.

const Module = require('node:module');
const native = require('../base/native');

/** The release line that all of this holds for. It has one version of V8 throughout. */
const nodeMajor = 26;

const internal = native.requireInternal;
/** @type {(name: string) => any} */
const binding = (name) => internal('internal/bootstrap/realm').internalBinding(name);
const builtIns = () => internal('internal/bootstrap/realm').BuiltinModule;
/** @type {(id: string) => boolean} */
const isLoaded = (id) => builtIns().map.get(id).loaded;
const esmLoader = () => internal('internal/modules/esm/loader').getOrInitializeCascadedLoader();

/** @type {(holder: any, ...names: string[]) => boolean} */
const has = (holder, ...names) => names.every((name) => holder[name] !== undefined);

/** @type {(...ids: string[]) => boolean} */
const areBuiltIn = (...ids) => ids.every((id) => binding('builtins').builtinIds.includes(id));

const rootStoreMethods = ['addRootCerts', 'addCACert', 'addCRL', 'loadPKCS12', 'setAllowPartialTrustChain'];
const compressors = ['Zlib', 'BrotliEncoder', 'BrotliDecoder', 'ZstdCompress', 'ZstdDecompress'];

/** @type {Record<string, () => boolean>} */
const parts = {
  // job_queue.cpp and activity.cpp, which try them out.
  "the layout of V8's MicrotaskQueue": () => native.knowsJobQueue(),
  "V8's extension v8/gc": () => native.findCollector(),
  // optimised_code.cpp
  "the layout of V8's StackGuard": () => native.knowsStackGuard(),
  // heap_layout.h and hidden_class.cpp
  "the layout of V8's heap": () => {
    const sample = { whole: 1, real: 0.5, text: 'a', items: [true, null], reals: [0.5] };
    // It has no room for this one in itself.
    Object.assign(sample, { late: { false: false } });
    const irregular = [{ 0: 1 }, [], Object.defineProperty({}, 'hidden', { value: 1 })];
    irregular.push(Object.defineProperty({}, 'computed', { get: Number, enumerable: true }), Object.create(null));
    return (
      JSON.stringify(native.copyByLayout(sample)) === JSON.stringify(sample) &&
      irregular.every((object) => native.copyByLayout(object) === native.missing)
    );
  },
  // stack.cpp knows frames by these names.
  'the modules that hold the queues of timers and ticks': () =>
    areBuiltIn('internal/timers', 'internal/linkedlist', 'internal/priority_queue', 'internal/fixed_queue') &&
    areBuiltIn('internal/async_hooks', 'internal/process/task_queues', 'internal/process/promises'),
  processImmediate: () => has(internal('internal/timers').getTimerCallbacks(Function.prototype), 'processImmediate'),
  // async_state.js
  'async context frames, which --no-async-context-frame turns off': () =>
    internal('internal/async_context_frame').enabled,
  'the fields of async_wrap': () =>
    has(binding('async_wrap'), 'async_hook_fields', 'async_id_fields', 'execution_async_resources') &&
    has(binding('async_wrap').constants, 'kStackLength', 'kCheck', 'kExecutionAsyncId', 'kTriggerAsyncId') &&
    has(binding('async_wrap').constants, 'kDefaultTriggerAsyncId'),
  "task_queue's tickInfo": () => binding('task_queue').tickInfo.length === 2,
  // timers.js
  'the queue of immediates': () => has(internal('internal/timers').immediateQueue, 'append'),
  'the fields of Immediate and Timeout': () =>
    String(internal('internal/timers').Immediate).includes('_onImmediate') &&
    ['_destroyed', '_idleNext', '_repeat'].every((name) => String(internal('internal/timers').Timeout).includes(name)),
  // process.js, signals.js and worker.js
  'process._fatalException, _kill, _exiting and reallyExit': () =>
    has(process, '_fatalException', '_kill', '_exiting', 'reallyExit'),
  "process_methods' cwd": () => has(binding('process_methods'), 'cwd'),
  ERR_WORKER_OUT_OF_MEMORY: () => has(internal('internal/errors').codes, 'ERR_WORKER_OUT_OF_MEMORY'),
  // streams.js
  'console._ignoreErrors': () => has(console, '_ignoreErrors'),
  // input/, which also relies on the symbols that this module exports.
  "readline's own interface": () => areBuiltIn('internal/readline/interface', 'internal/readline/emitKeypressEvents'),
  'the bindings that read files': () => has(binding('fs'), 'close', 'open', 'read', 'readFileUtf8', 'ReadFileJob'),
  // bindings.js
  'the functions that use the store of root certificates': () =>
    has(binding('crypto').SecureContext.prototype, ...rootStoreMethods) &&
    has(binding('crypto'), 'resetRootCertStore', 'getUserRootCertificates'),
  "zlib's handles": () => compressors.every((name) => has(binding('zlib')[name].prototype, 'init')),
  'the bindings that take arrays': () =>
    has(binding('fs'), 'readBuffers', 'writeBuffers') &&
    has(binding('trace_events'), 'CategorySet') &&
    has(binding('worker'), 'Worker'),
  // packages.js, and the files in scope/ and source/
  'Module._cache, _nodeModulePaths and load': () =>
    has(Module, '_cache', '_nodeModulePaths') && has(Module.prototype, 'load'),
  'the cascaded loader of ES modules': () =>
    has(esmLoader(), 'eval', 'getOrCreateModuleJob', 'import', 'loadCache', 'resolveSync') &&
    has(binding('module_wrap'), 'kErrored', 'kEvaluationPhase'),
  getNearestParentPackageJSON: () => has(internal('internal/modules/package_json_reader'), 'getNearestParentPackageJSON'),
  // scope.cpp puts the symbol where Node looks for it.
  'the registry of handlers for import()': () =>
    has(internal('internal/modules/esm/utils'), 'registerModule') &&
    has(binding('util').privateSymbols, 'host_defined_option_symbol'),
};

/** @type {typeof parts} Those that only a template and its children use. */
const templateParts = {
  // random.cpp, and the files in forking/
  "the state of V8's Math.random": () => native.knowsRandomState(),
  "contextify's makeContext": () => has(binding('contextify'), 'makeContext'),
  'a way to hear of new contexts, since a module that --require names may hold parts of vm': () =>
    !isLoaded('vm') || internal('internal/options').getOptionValue('--require').length === 0,
  'the caches of the module loaders': () =>
    has(Module, '_findPath', '_initPaths', '_pathCache') &&
    has(binding('modules'), 'readPackageJSON') &&
    has(internal('internal/modules/helpers'), 'purgeRealpathCacheForPrefix'),
  "performance's milestones": () => has(binding('performance'), 'milestones'),
  resetStdioForTesting: () => has(binding('process_methods'), 'resetStdioForTesting'),
  // finite_work.js
  'the lists of timers and handles': () =>
    has(internal('internal/timers'), 'timerListMap') && has(process, '_getActiveHandles'),
  // program/
  'the main scripts': () =>
    areBuiltIn('internal/main/eval_stdin', 'internal/main/eval_string', 'internal/main/run_main_module') &&
    has(binding('builtins'), 'compileFunction') &&
    has(internal('internal/process/pre_execution'), 'loadPreloadModules', 'prepareMainThreadExecution'),
  'the table of flags': () => has(internal('internal/options'), 'getCLIOptionsInfo') && has(binding('options'), 'types'),
};

/** @param {() => boolean} check */
function passes(check) {
  try {
    return check();
  } catch {
    return false;
  }
}

exports.binding = binding;
exports.builtIns = builtIns;
exports.compressors = compressors;
exports.esmLoader = esmLoader;
exports.isLoaded = isLoaded;
exports.rootStoreMethods = rootStoreMethods;

/** @returns {string | undefined} Why the engine cannot run on this Node. */
exports.findMismatch = () => {
  if (parseInt(process.versions.node) !== nodeMajor) return `Koine needs Node ${nodeMajor}, not ${process.version}`;
  const used = native.isForkable ? { ...parts, ...templateParts } : parts;
  const absent = Object.keys(used).filter((name) => !passes(used[name]));
  if (absent.length > 0) return `Node ${process.version} lacks private parts that Koine uses: ${absent.join('; ')}`;
};
