'use strict';

const acorn = require('acorn');
const { syntaxError } = require('../base/errors');

/** It allows what depends on where the code stands, which V8 judges when it compiles the rewritten form. */
const Parser = acorn.Parser.extend(
  /** @type {(Base: any) => any} */
  (Base) =>
    class extends Base {
      get allowUsing() {
        return true;
      }
      get allowNewDotTarget() {
        return true;
      }
      get allowDirectSuper() {
        return true;
      }
      // Sloppy code may assign to a call, which fails when it runs.
      /** @type {(node: acorn.Node, ...rest: unknown[]) => acorn.Node} */
      toAssignable(node, ...rest) {
        return node?.type === 'CallExpression' ? node : super.toAssignable(node, ...rest);
      }
      /** @type {(node: acorn.Node, ...rest: unknown[]) => void} */
      checkLValSimple(node, ...rest) {
        if (node.type !== 'CallExpression' || Reflect.get(this, 'strict')) super.checkLValSimple(node, ...rest);
      }
    },
);

/** @type {acorn.Options} */
const scriptOptions = {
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

/** @typedef {{ code: string, tree: acorn.Program }} Parsed The tree, and the text that its positions refer to. */

/** @param {string} text These comments must start a line, where the rewrite puts code of its own. */
const withoutHashbang = (text) => text.replace(/^\uFEFF?#!|^(?:[ \t]|\/\*(?:(?!\*\/).)*\*\/)*-->/, '//');

/** @type {(code: string, options: acorn.Options) => Parsed | undefined} */
function attempt(code, options) {
  try {
    return { code, tree: Parser.parse(code, options) };
  } catch {
    return undefined;
  }
}

/** @type {(text: string, filename: string, isModule: boolean) => Parsed} */
exports.parse = (text, filename, isModule) => {
  const code = withoutHashbang(text);
  /** @type {acorn.Options} */
  const options = isModule ? { ...scriptOptions, sourceType: 'module' } : scriptOptions;
  try {
    return (objectLiteral.test(code) && attempt(`(${code})`, options)) || { code, tree: Parser.parse(code, options) };
  } catch (/** @type {any} */ failure) {
    if (failure.loc === undefined) throw failure;
    const incomplete = isIncomplete(code, failure);
    const withAwaitAsName = !incomplete && attempt(code, { ...options, allowAwaitOutsideFunction: false });
    if (withAwaitAsName) return withAwaitAsName;
    const message =
      failure.pos >= code.length ? 'Unexpected end of input' : failure.message.replace(/ \(\d+:\d+\)$/, '');
    throw syntaxError(message, { file: filename, line: failure.loc.line, incomplete });
  }
};

/** @type {(source: string) => { code: string, node: any } | undefined} The text of a function, class or method. */
exports.parseFunction = (source) => {
  /** @param {string} code */
  const read = (code) =>
    attempt(`(${code})`, {
      ...scriptOptions,
      allowAwaitOutsideFunction: false,
      allowSuperOutsideMethod: true,
      checkPrivateFields: false,
    });
  /** @type {any} */
  const parsed = read(source) ?? read(`{${source}}`) ?? read(`{${source.replace('#', '')}}`);
  const expression = parsed?.tree.body[0].expression;
  return parsed && { code: parsed.code, node: expression.properties?.[0].value ?? expression };
};

/** @type {(text: string) => any} Its tree, or undefined. */
exports.parseExpression = (text) => Reflect.get(attempt(`(${text})`, scriptOptions)?.tree.body[0] ?? {}, 'expression');

/** @type {(text: string, strict: boolean) => Parsed | undefined} What a direct `eval` is given. */
exports.parseEvaluated = (text, strict) =>
  attempt(withoutHashbang(text), {
    ecmaVersion: 'latest',
    allowSuperOutsideMethod: true,
    checkPrivateFields: false,
    strict,
  });
