'use strict';
// Why a program might not behave here as under the stock `node`.

const Module = require('node:module');
const path = require('node:path');
const { isatty } = require('node:tty');
const { loadedModules, preloaded } = require('../forking/preload');
const { Declined, parseCommandLine } = require('./command_line');

/** Each has Node do something as it starts. */
const refusedVariables = [
  'NODE_CHANNEL_FD',
  'NODE_COMPILE_CACHE',
  'NODE_DEBUG',
  'NODE_DEBUG_NATIVE',
  'NODE_OPTIONS',
  'NODE_REDIRECT_WARNINGS',
  'NODE_UNIQUE_ID',
  'NODE_USE_ENV_PROXY',
  'NODE_V8_COVERAGE',
  'WATCH_REPORT_DEPENDENCIES',
];

/** The template has read these for good. */
const fixedVariables = [
  'ICU_DATA',
  'LD_LIBRARY_PATH',
  'LD_PRELOAD',
  'NODE_EXTRA_CA_CERTS',
  'NODE_ICU_DATA',
  'NODE_NO_WARNINGS',
  'NODE_PENDING_DEPRECATION',
  'NODE_PRESERVE_SYMLINKS',
  'NODE_PRESERVE_SYMLINKS_MAIN',
  'NODE_USE_SYSTEM_CA',
  'OPENSSL_CONF',
  'OPENSSL_ENGINES',
  'OPENSSL_MODULES',
  'UV_USE_IO_URING',
];

const templateVariables = { ...process.env };
const declinesEveryProgram = refusedVariables.some((name) => templateVariables[name]);

/** @type {Set<string>} */
let templateModules;

function checkVariables() {
  for (const name of refusedVariables) {
    if (process.env[name]) throw new Declined(`a running Node cannot honour ${name}`);
    if (templateVariables[name]) throw new Declined(`the template was started with ${name}`);
  }
  // Many libraries choose their build by NODE_ENV as they load.
  for (const name of preloaded.length > 0 ? [...fixedVariables, 'NODE_ENV'] : fixedVariables) {
    const isSame = (process.env[name] ?? '') === (templateVariables[name] ?? '');
    if (!isSame) throw new Declined(`${name} is not the template's`);
  }
}

/** @param {string} script */
function checkScript(script) {
  if (script === 'inspect') throw new Declined('the debugger needs a Node of its own');
  let file;
  try {
    file = Reflect.get(Module, '_findPath')(path.resolve(script), null, true);
  } catch {
    // Node will report it.
  }
  if (templateModules.has(file)) throw new Declined(`the template has run ${script} already, as a library`);
}

/** @type {(line: import('./command_line').CommandLine) => string} The id of Node's own script for it. */
function mainScriptFor({ flags, operands: [first] }) {
  if (flags.has('--eval') && first !== 'inspect') return 'internal/main/eval_string';
  if (first && first !== '-') {
    checkScript(first);
    return 'internal/main/run_main_module';
  }
  if (isatty(0)) throw new Declined('the REPL needs a Node of its own');
  return 'internal/main/eval_stdin';
}

/** @type {(words: string[]) => string | undefined} */
function declineProgram(words) {
  try {
    checkVariables();
    mainScriptFor(parseCommandLine(words));
  } catch (error) {
    if (error instanceof Declined) return error.message;
    throw error;
  }
}

function noteTemplateModules() {
  templateModules = new Set(loadedModules());
}

module.exports = { declineProgram, declinesEveryProgram, mainScriptFor, noteTemplateModules };
