'use strict';
// The tags of a JSDoc comment.

/**
 * @typedef {object} Tag
 * @property {string} tag Without the `@`, and in its usual spelling.
 * @property {string} type Empty where there is none, and so is the name.
 * @property {string} name
 * @property {boolean} isOptional
 * @property {string | undefined} fallback The source of its default.
 * @property {string} text
 */

const synonyms = new Map(
  Object.entries({ arg: 'param', argument: 'param', prop: 'property', return: 'returns', desc: 'description' }),
);
const named = new Set(['param', 'property', 'typedef', 'callback']);
/** The others stay in the prose. */
const understood = new Set([...named, 'returns', 'type', 'template', 'description']);

/** @type {(text: string, start: number) => number} Just past the bracket that closes the one at `start`. */
function endOfBrackets(text, start) {
  const [opening, closing] = text[start] === '{' ? '{}' : '[]';
  let depth = 0;
  for (const { 0: piece, index } of text.slice(start).matchAll(/"[^"\n]*"|'[^'\n]*'|[{}[\]]/g)) {
    if (piece === opening) depth += 1;
    if (piece === closing && --depth === 0) return start + index + 1;
  }
  return text.length;
}

/** @type {(text: string, opening: string) => [inside: string, rest: string]} */
function takeBrackets(text, opening) {
  if (!text.startsWith(opening) || text.startsWith('{@')) return ['', text];
  const end = endOfBrackets(text, 0);
  return [text.slice(1, end - 1).trim(), text.slice(end).trimStart()];
}

/** @type {(tag: string, body: string) => Tag} */
function readTag(tag, body) {
  let [type, rest] = takeBrackets(body.trim(), '{');
  let [name, optional] = ['', ''];
  if (named.has(tag)) {
    [optional, rest] = takeBrackets(rest, '[');
    name = optional ? optional.split('=')[0].trim() : rest.split(/[\s{]/)[0];
    if (!optional) rest = rest.slice(name.length).trimStart();
    if (!type) [type, rest] = takeBrackets(rest, '{');
  }
  return {
    tag,
    type,
    name: name.replace(/^\.\.\.|[:,]$/g, ''),
    isOptional: optional !== '',
    fallback: /=([^]*)/.exec(optional)?.[1].trim(),
    text: rest.replace(/^-\s+/, '').replace(/\n[ \t]+/g, '\n'),
  };
}

/** @type {(comment: string | null) => { prose: string, tags: Tag[] }} The comment has no marks. */
exports.readComment = (comment) => {
  const prose = [];
  const tags = [];
  const starts = /(?<=^|\n)[ \t]*(?=@\w)|(?<=\s)(?=@(?:param|property|returns?|type|typedef)\s)/;
  for (const part of (comment ?? '').split(starts)) {
    const [head = '', spelt = ''] = /^@(\w+)/.exec(part) ?? [];
    const tag = synonyms.get(spelt) ?? spelt;
    const found = understood.has(tag) ? readTag(tag, part.slice(head.length)) : undefined;
    if (!found) prose.push(part);
    else if (tag === 'description' || tag === 'type') prose.push(found.text && `${found.text}\n`);
    if (found) tags.push(found);
  }
  return { prose: prose.join('').trim(), tags };
};
