'use strict';
// How rewritten code spells a top-level name, and the way back to what its author wrote.

const path = require('node:path');
const { types } = require('node:util');
const { replace } = require('./replacements');

/** What every name that the rewrite brings in starts with. By itself it names the script's Support. */
const prefix = '$koine';

/** @param {string} name */
const cell = (name) => `${prefix}$${name}`;

/** @typedef {'read' | 'call' | 'typeof' | 'delete' | 'write' | 'strictWrite' | 'initialise'} Use */

/** @type {Record<Use, (name: string) => string>} */
const spell = {
  read: (name) => `${cell(name)}.${name}`,
  initialise: (name) => `${cell(name)}.${name}`,
  call: (name) => `(0,${cell(name)}.${name})`,
  write: (name) => `${cell(name)}.${prefix}Sloppy.${name}`,
  strictWrite: (name) => `${cell(name)}.${prefix}Strict.${name}`,
  typeof: (name) => `${prefix}.peek(${cell(name)})`,
  delete: (name) => `${prefix}.target(${cell(name)}).${name}`,
};

/**
 * Marks text that has no counterpart in the original.
 * @param {string} text
 */
const added = (text) => `/*${prefix}(*/${text}/*)*/`;

const word = String.raw`[$\p{ID_Continue}]+`;
const spellings = new RegExp(
  [
    String.raw`/\*\$koine\(\*/.*?/\*\)\*/`,
    String.raw`\(0 ?, ?\$koine\$(${word})\.\1\)`,
    String.raw`\$koine\.peek\(\$koine\$(${word})\)`,
    String.raw`\$koine\.target\(\$koine\$${word}\)\.`,
    String.raw`\$koine\$${word}\.(?:\$koine(?:Sloppy|Strict)\.)?`,
    String.raw`(?<=')\$koine\$`,
    String.raw`\$koine\.(?=import)`,
  ].join('|'),
  'gu',
);

/**
 * Undoes the rewrite in a function's source, or in a message that quotes some.
 * @param {string} text
 */
function original(text) {
  return text.includes(prefix) ? text.replace(spellings, (_, called, peeked) => called ?? peeked ?? '') : text;
}

/** @param {any} thrown V8's messages quote the code that failed. */
function tidy(thrown) {
  const message = types.isNativeError(thrown) && Object.getOwnPropertyDescriptor(thrown, 'message')?.value;
  if (typeof message === 'string' && message.includes(prefix)) Reflect.set(thrown, 'message', original(message));
}

function hideRewrite() {
  const formatStack = Error.prepareStackTrace;
  const glue = path.dirname(__dirname);
  /** @type {typeof formatStack} */
  const prepareStackTrace = (error, frames) => {
    tidy(error);
    const shown = frames.filter((frame) => !frame.getFileName()?.startsWith(glue));
    return original(formatStack(error, shown));
  };
  replace(Error, { prepareStackTrace });
  // Libraries send a function's text to workers and browsers, and read its parameters from it.
  const sourceOf = Function.prototype.toString;
  const toString = new Proxy(sourceOf, { apply: (_, receiver) => original(sourceOf.call(receiver)) });
  replace(Function.prototype, { toString });
}

module.exports = { added, cell, hideRewrite, original, prefix, spell, tidy };
