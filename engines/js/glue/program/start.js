'use strict';
// Starts a program as `node` does. Node's own main scripts run it.

const Module = require('node:module');
const path = require('node:path');
const native = require('../base/native');
const { restoreAll } = require('../base/replacements');
const { workerDefaults } = require('../node/bindings');
const { binding, builtIns } = require('../node/internals');
const { withdrawResolution } = require('../node/packages');
const { rebindConsole } = require('../node/streams');
const { parseCommandLine } = require('./command_line');
const { declineProgram, declinesEveryProgram, mainScriptFor, noteTemplateModules } = require('./decline');

const internal = native.requireInternal;
const glue = path.dirname(__dirname) + path.sep;

/** The properties of `process` that show flags. */
const aliases = Object.entries({
  _eval: '--eval',
  _print_eval: '--print',
  _preload_modules: '--require',
  noDeprecation: '--no-deprecation',
  noProcessWarnings: '--no-warnings',
  traceProcessWarnings: '--trace-warnings',
  throwDeprecation: '--throw-deprecation',
  traceDeprecation: '--trace-deprecation',
});

/** @type {Record<string, unknown>} What `getOptionValue` reads. */
let options;
/** @type {unknown} */
let primordials;

/** As a built-in module, `koine` needs no hook that stack traces would show. */
function makeKoineBuiltIn() {
  const { default: exports, ...named } = /** @type {any} */ (require)('../library.mjs');
  const library = Object.assign(new (builtIns())('koine'), { exports, loaded: true, exportKeys: Object.keys(named) });
  library.syncExports = () => {
    for (const [name, value] of Object.entries(named)) library.module?.setExport(name, value);
  };
  builtIns().map.set('koine', library);
}

/** @param {object[]} candidates */
exports.preparePrograms = (candidates) => {
  // The flags in NODE_OPTIONS may forbid what follows.
  if (declinesEveryProgram) return;
  options = /** @type {any} */ (candidates.find((found) => Object.hasOwn(found, '[has_eval_string]')));
  primordials = candidates.find((found) => Object.hasOwn(found, 'SafeWeakRef'));
  if (!options || !primordials) throw new Error(`Node ${process.version} hides its flags where Koine cannot find them`);
  noteTemplateModules();
  makeKoineBuiltIn();
  // What follows only saves each program the time.
  declineProgram(['-p', '0']);
  for (const id of ['net', 'internal/fs/sync_write_stream']) internal(id);
  internal('internal/modules/typescript').stripTypeScriptModuleTypes('let count: number = 1', 'sample.ts');
  import(String('data:text/javascript,import "node:path"'));
};

function removeGlue() {
  builtIns().allowRequireByUsers('koine');
  restoreAll();
  withdrawResolution();
  process.setMaxListeners(require('node:events').defaultMaxListeners);
  rebindConsole();
  builtIns().map.get('timers').syncExports();
  builtIns().map.get('process').syncExports();
  for (const file of Object.keys(require.cache)) {
    if (file.startsWith(glue) || file.startsWith(path.join(glue, '..', 'node_modules/'))) delete require.cache[file];
  }
}

/** @param {import('./command_line').Flags} flags */
function applyFlags(flags) {
  Object.assign(options, Object.fromEntries(flags));
  for (const [name, flag] of aliases) {
    const value = options[flag];
    if (value) Object.defineProperty(process, name, { value, writable: false, configurable: true, enumerable: true });
  }
  if (!options['--warnings']) process.off('warning', internal('internal/process/warning').onWarning);
  if (options['--enable-source-maps']) Module.setSourceMapsSupport(true, { nodeModules: true, generatedCode: true });
  if (options['--experimental-vm-modules']) {
    const { Module, SourceTextModule, SyntheticModule } = internal('internal/vm/module');
    Object.assign(require('node:vm'), { Module, SourceTextModule, SyntheticModule });
  }
}

/** @type {(words: string[]) => unknown[]} Node's main script, and then what it is called with. */
exports.beginProgram = (words) => {
  const line = parseCommandLine(words);
  const script = mainScriptFor(line);
  removeGlue();
  applyFlags(line.flags);
  Object.assign(process, { argv: [process.execPath, ...line.operands], execArgv: line.execArgv });
  if (line.execArgv.length > 0) workerDefaults.execArgv = [...line.execArgv];
  // libuv cannot change the title of a process whose arguments it was not given.
  Object.defineProperty(process, 'title', { value: process.title, writable: true });

  const preparation = internal('internal/process/pre_execution');
  // The template has done the rest.
  preparation.prepareMainThreadExecution = (hasScript = false) => {
    if (hasScript && !process.argv[1].startsWith('-')) process.argv[1] = path.resolve(process.argv[1]);
    const [, entry] = process.argv;
    preparation.loadPreloadModules();
    return entry;
  };
  return [binding('builtins').compileFunction(script), process, internal, binding, primordials];
};
