'use strict';
// A function's JSDoc comment stands before its text. So the rewrite notes it inside, and no script has to be kept.

const { note } = require('../base/spelling');

/** What may stand between a comment and the function that it is about. */
const leadIn = /^\s*(?:(?:export|default|static|const|let|var)\s+)*(?:[\w$.#'"]+\s*[=:]\s*)?$/;
const longestLeadIn = 200;

/** @type {(code: string, start: number) => string | null} The text of the comment of the function at `start`. */
function docBefore(code, start) {
  const near = code.slice(Math.max(start - longestLeadIn, 0), start);
  const gap = near.slice(near.lastIndexOf('*/') + 2);
  if (!near.includes('*/') || !leadIn.test(gap)) return null;
  const end = start - gap.length - 2;
  const opening = code.lastIndexOf('/**', end - 3);
  if (opening < 0 || code.indexOf('*/', opening + 2) !== end) return null;
  const text = code.slice(opening + 3, end);
  return text.replace(/(?<=\n)[ \t]*\* ?|\r/g, '').trim() || null;
}

/** @type {(found: import('./rewrite').Findings, code: string, edits: import('./rewrite').Changes) => void} */
function noteDocs(found, code, edits) {
  if (!code.includes('/**')) return;
  for (const { start, methodStart = start, body } of found.definitions) {
    const doc = docBefore(code, methodStart);
    if (doc !== null) edits.wrap(body, note(doc), '');
  }
}

module.exports = { docBefore, noteDocs };
