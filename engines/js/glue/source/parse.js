'use strict';

const acorn = require('acorn');
const { syntaxError } = require('../errors');

/** A script is the body of a function here, so it may hold `using` as a file does. */
const Parser = acorn.Parser.extend(
  (Base) =>
    class extends Base {
      get allowUsing() {
        return true;
      }
    },
);

/** @type {acorn.Options} */
const options = {
  ecmaVersion: 'latest',
  allowAwaitOutsideFunction: true,
  allowImportExportEverywhere: true,
  allowReturnOutsideFunction: true,
};

/** Code that is one object literal, which the grammar would take for a block. */
const objectLiteral = /^\s*\{\s*(?:[$\w]+\s*[:,]|["'][^\n]*?["']\s*:|\.\.\.)[^]*\}\s*$/;

/**
 * @param {string} code
 * @param {any} failure acorn's.
 */
function isIncomplete(code, failure) {
  if (/^Unterminated (template|comment)/.test(failure.message)) return true;
  if (failure.message.startsWith('Unterminated string')) return /\\\r?\n?$/.test(code);
  if (failure.message.startsWith('Missing catch')) return failure.raisedAt >= code.length && /\}\s*$/.test(code);
  return failure.pos >= code.length;
}

/**
 * @param {string} text
 * @param {string} filename
 * @returns {{ code: string, tree: acorn.Program }} the tree, and the text that its positions refer to.
 */
exports.parse = (text, filename) => {
  const code = text.replace(/^\uFEFF?#!/, '//');
  if (objectLiteral.test(code)) {
    try {
      return { code: `(${code})`, tree: Parser.parse(`(${code})`, options) };
    } catch {
      // It is a block after all, or its error is reported below.
    }
  }
  try {
    return { code, tree: Parser.parse(code, options) };
  } catch (/** @type {any} */ failure) {
    if (failure.loc === undefined) throw failure;
    const message =
      failure.pos >= code.length ? 'Unexpected end of input' : failure.message.replace(/ \(\d+:\d+\)$/, '');
    throw syntaxError(message, { file: filename, line: failure.loc.line, incomplete: isIncomplete(code, failure) });
  }
};
