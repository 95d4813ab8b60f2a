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
  initialise: (name) => `${cell(name)}.${prefix}Sloppy.${name}`,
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

/** @type {(text: string) => string} Makes any text fit into a comment of one line. */
const escaped = (text) => encodeURIComponent(text.toWellFormed());

/** @type {(text: string) => string} Stands for text that the original has here. */
const removed = (text) => `/*${prefix}=${escaped(text)}*/`;

/** @type {(text: string) => string} Carries text for `noteIn`. */
const note = (text) => `/*${prefix}:${escaped(text)}*/`;

/** @type {(code: string) => string | undefined} */
function noteIn(code) {
  const found = /\/\*\$koine:([^/]*)\*\//.exec(code);
  return found ? decodeURIComponent(found[1]) : undefined;
}

const sourceOf = Function.prototype.toString;

/** @type {(value: Function) => string} */
const rewrittenSource = (value) => sourceOf.call(value);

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
    String.raw`/\*\$koine(?:=([^/]*)|:[^/]*)\*/`,
  ].join('|'),
  'gu',
);

/**
 * Undoes the rewrite in a function's source, or in a message that quotes some.
 * @param {string} text
 */
function original(text) {
  if (!text.includes(prefix)) return text;
  return text.replace(spellings, (_, called, peeked, lost = '') => called ?? peeked ?? decodeURIComponent(lost));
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
  const toString = new Proxy(sourceOf, { apply: (_, receiver) => original(rewrittenSource(receiver)) });
  replace(Function.prototype, { toString });
}

module.exports = { added, cell, hideRewrite, note, noteIn, original, prefix, removed, rewrittenSource, spell, tidy };
