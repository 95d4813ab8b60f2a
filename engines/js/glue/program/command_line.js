'use strict';
// Reads the arguments of `node` by Node's own table of flags, as far as a running Node can honour them.

const native = require('../base/native');
const { binding } = require('../node/internals');

/** Thrown where the stock interpreter must take over. It also words every mistake. */
class Declined extends Error {}

/** Those that only Node's JavaScript reads, and not before they are needed. */
const honoured = new Set([
  '--deprecation',
  '--disable-warning',
  '--enable-source-maps',
  '--eval',
  '--experimental-vm-modules',
  '--import',
  '--input-type',
  '--print',
  '--require',
  '--test-force-exit',
  '--test-name-pattern',
  '--test-only',
  '--test-reporter',
  '--test-reporter-destination',
  '--test-skip-pattern',
  '--throw-deprecation',
  '--trace-deprecation',
  '--trace-warnings',
  '--unhandled-rejections',
  '--warnings',
]);

/** @type {Record<string, string[] | undefined>} */
const choices = {
  '--input-type': ['commonjs', 'module', 'commonjs-typescript', 'module-typescript'],
  '--unhandled-rejections': ['warn-with-error-code', 'throw', 'strict', 'warn', 'none'],
};

/** @typedef {Map<string, boolean | string | string[]>} Flags */
/** @typedef {{ flags: Flags, execArgv: string[], operands: string[] }} CommandLine */

const table = () => native.requireInternal('internal/options').getCLIOptionsInfo();

/** @type {(name: string, hasOperand: boolean) => string[]} */
function expand(name, hasOperand) {
  const { aliases } = table();
  /** @type {string[] | undefined} */
  const meant = aliases.get(name) ?? (hasOperand ? aliases.get(`${name} <arg>`) : undefined);
  if (!meant) return [name];
  return meant.length === 1 && meant[0] !== name ? expand(meant[0], hasOperand) : meant;
}

/** @type {(flags: Flags, name: string, takeValue: () => string) => void} */
function setFlag(flags, name, takeValue) {
  const { kBoolean, kStringList } = binding('options').types;
  const flag = name.replace(/^--no-/, '--');
  const type = table().options.get(flag)?.type;
  const isOn = flag === name;
  const usual = native.requireInternal('internal/options').getOptionValue(flag);
  if (flag === '--strip-types' && isOn === usual) return;
  if (!honoured.has(flag) || (type !== kBoolean && !isOn)) throw new Declined(`a running Node cannot honour ${name}`);
  if (type === kBoolean) return void flags.set(flag, isOn).set(`--no-${flag.slice(2)}`, !isOn);
  const value = takeValue();
  if (choices[flag]?.includes(value) === false) throw new Declined(`'${value}' is no value for ${name}`);
  flags.set(flag, type === kStringList ? [.../** @type {string[]} */ (flags.get(flag) ?? []), value] : value);
}

/** @type {(words: string[]) => CommandLine} */
function parseCommandLine(words) {
  /** @type {Flags} */
  const flags = new Map();
  let next = 0;
  while (/^-./s.test(words[next] ?? '') && words[next] !== '--') {
    const word = words[next++];
    const [, name, attached] = /^(--[^=]*)=(.*)/s.exec(word) ?? [word, word];
    const takeValue = () => {
      const value = attached ?? words[next++];
      if (attached === '' || value === undefined || (!attached && value.startsWith('-'))) {
        throw new Declined(`${name} lacks its value`);
      }
      return attached ?? value.replace(/^\\-/, '-');
    };
    const hasOperand = /^[^-]/.test(words[next] ?? '');
    for (const meant of expand(name.replaceAll('_', '-'), hasOperand)) setFlag(flags, meant, takeValue);
  }
  return { flags, execArgv: words.slice(0, next), operands: words.slice(words[next] === '--' ? next + 1 : next) };
}

module.exports = { Declined, parseCommandLine };
