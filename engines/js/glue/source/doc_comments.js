'use strict';
// A function's JSDoc comment stands before its text. So the rewrite notes it inside, and no script has to be kept.

const { note } = require('../base/spelling');

/** @typedef {{ doc: string | null, typedefs: string[] }} Docs With the comments that define the types which it uses. */

/** What may stand between a comment and the function that it is about. */
const leadIn =
  /^(?:\s|\/\/[^\n]*\n)*(?:(?:export|default|static|const|let|var)\s+)*(?:[\p{ID_Continue}$.#'"[\]-]+\s*[=:]\s*)*$/u;
const longestLeadIn = 200;
const definition = /@(?:typedef|callback)\s/;
/** No comment can hold it. */
const separator = '*/';

/** @type {(inside: string) => string} */
const withoutMarks = (inside) => inside.replace(/(?<=\n)[ \t]*\* ?|\r/g, '').trim();

/** @type {(code: string, start: number) => string | null} The text of the comment of the function at `start`. */
function docBefore(code, start) {
  const near = code.slice(Math.max(start - longestLeadIn, 0), start);
  const gap = near.slice(near.lastIndexOf('*/') + 2);
  if (!near.includes('*/') || !leadIn.test(gap)) return null;
  const end = start - gap.length - 2;
  const opening = code.lastIndexOf('/**', end - 3);
  if (opening < 0 || code.indexOf('*/', opening + 2) !== end) return null;
  const text = withoutMarks(code.slice(opening + 3, end));
  return text === '' || definition.test(text) ? null : text;
}

/** @type {(code: string) => Map<string, string>} The comment that defines each type. */
function typedefsIn(code) {
  const comments = new Map();
  if (!definition.test(code)) return comments;
  for (const [, inside] of code.matchAll(/(?<![\w*/"'`])\/\*\*(?!\/)([^]*?)\*\//g)) {
    if (!definition.test(inside)) continue;
    const comment = withoutMarks(inside);
    let untyped = comment;
    for (const innermost = /\{[^{}]*\}/g; untyped.search(innermost) >= 0; ) untyped = untyped.replace(innermost, ' ');
    for (const [, name] of untyped.matchAll(/@(?:typedef|callback)\s+([\w$]+)/g)) comments.set(name, comment);
  }
  return comments;
}

/** @type {(text: string, typedefs: Map<string, string>) => string[]} Those that it names, directly or through others. */
function typedefsFor(text, typedefs) {
  if (typedefs.size === 0) return [];
  const reached = new Set([text]);
  for (const comment of reached) for (const word of comment.split(/[^\w$]+/)) reached.add(typedefs.get(word) ?? text);
  return [...reached].slice(1);
}

/** @type {(noted: string) => Docs} */
function unpackDocs(noted) {
  const [doc, ...typedefs] = noted.split(separator);
  return { doc: doc || null, typedefs };
}

/** @type {(found: import('./rewrite').Findings, code: string, edits: import('./rewrite').Changes) => void} */
function noteDocs(found, code, edits) {
  if (!code.includes('/**')) return;
  const typedefs = typedefsIn(code);
  for (const { start, methodStart = start, body } of found.definitions) {
    const doc = docBefore(code, methodStart);
    const used = typedefsFor(`${doc} ${code.slice(start, body.start)}`, typedefs);
    if (doc !== null || used.length > 0) edits.wrap(body, note([doc ?? '', ...used].join(separator)), '');
  }
}

module.exports = { docBefore, noteDocs, typedefsFor, typedefsIn, unpackDocs };
