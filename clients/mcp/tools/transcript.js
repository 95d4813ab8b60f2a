// What a tool has to show, in order and within bounds.
import { imageTypes, mostMediaBytes } from '../media.js';

/** @import { ContentBlock } from '@modelcontextprotocol/server' */

/** @typedef {Record<string, any>} Bundle */

/** The most characters of what a call prints and displays, and again of its value or error. */
export const mostCharacters = 20_000;
const half = mostCharacters / 2;
const mostMedia = 20;

/** @param {number} count */
const cutNotice = (count) => `\n[… output truncated: ${count} characters were cut here …]\n`;

/** @type {(text: string) => ContentBlock} A cut may have parted a pair of surrogates. */
export const textBlock = (text) => ({ type: 'text', text: text.toWellFormed() });

/** @param {string} text */
export function cut(text) {
  return text.length <= mostCharacters ? text : text.slice(0, half) + cutNotice(text.length - mostCharacters) + text.slice(-half);
}

/** @param {Bundle} bundle */
function textIn({ 'text/plain': plain = '', 'text/markdown': markdown, 'text/html': html, 'text/latex': latex, ...more }) {
  const json = 'application/json' in more ? JSON.stringify(more['application/json']) : undefined;
  // Markup is wordy, so it serves only where the plain text just names the object.
  const isBare = /^(#?<.*>|[\w$]* ?\{.*\}|)$/s.test(plain);
  return String(markdown ?? (isBare ? (html ?? latex ?? json) : undefined) ?? plain);
}

/**
 * @param {Bundle} bundle
 * @param {number} number Tells its documents apart.
 * @returns {ContentBlock | undefined}
 */
function mediaIn(bundle, number) {
  const types = Object.keys(bundle).filter((type) => typeof bundle[type] === 'string');
  // Jupyter's conventions allow line breaks in base64.
  const base64 = (/** @type {string} */ type) => Buffer.from(bundle[type], 'base64').toString('base64');
  const image = [...imageTypes.keys()].find((type) => types.includes(type));
  if (image) return { type: 'image', mimeType: image, data: base64(image) };
  const audio = types.find((type) => type.startsWith('audio/'));
  if (audio) return { type: 'audio', mimeType: audio, data: base64(audio) };
  const uri = `koine://display/${number}`;
  const [svg, pdf] = ['image/svg+xml', 'application/pdf'];
  if (types.includes(svg) && bundle[svg].length <= mostCharacters) {
    return { type: 'resource', resource: { uri, mimeType: svg, text: bundle[svg] } };
  }
  return types.includes(pdf) ? { type: 'resource', resource: { uri, mimeType: pdf, blob: base64(pdf) } } : undefined;
}

/** Of long output it keeps the start and the end, and never more in memory. */
export class Transcript {
  /** @type {(string | ContentBlock)[]} */
  #start = [];
  #room = half;
  /** @type {(string | ContentBlock)[]} */
  #end = [];
  #endLength = 0;
  #cutLength = 0;
  /** @type {ContentBlock[]} */
  #outcome = [];
  #media = { count: 0, bytes: 0, leftOut: 0 };

  /** @param {string} text */
  print(text) {
    const kept = text.slice(0, this.#room);
    this.#room -= kept.length;
    append(this.#start, kept);
    append(this.#end, text.slice(kept.length));
    this.#endLength += text.length - kept.length;
    // Trimming copies the text, so it waits until that is worthwhile.
    if (this.#endLength > 4 * half) this.#trim();
  }

  /** @param {Bundle} bundle */
  display(bundle) {
    const media = mediaIn(bundle, this.#media.count + 1);
    if (!media) return this.print(`${textIn(bundle)}\n`);
    if (this.#admits(media)) (this.#room > 0 ? this.#start : this.#end).push(media);
  }

  /** @param {Bundle} bundle The call's value. */
  conclude(bundle) {
    const media = mediaIn(bundle, this.#media.count + 1);
    if (!media) return this.say(cut(textIn(bundle)));
    if (this.#admits(media)) this.#outcome.push(media);
  }

  /** @param {string} text */
  say(text) {
    this.#outcome.push(textBlock(text));
  }

  /** @param {ContentBlock} block */
  attach(block) {
    this.#outcome.push(block);
  }

  content() {
    this.#trim();
    const parts = [...this.#start];
    for (const part of [this.#cutLength > 0 ? cutNotice(this.#cutLength) : '', ...this.#end]) append(parts, part);
    const blocks = [...parts.map((part) => (typeof part === 'string' ? textBlock(part) : part)), ...this.#outcome];
    const { leftOut } = this.#media;
    const limits = `a result holds ${mostMedia}, of ${mostMediaBytes} bytes in all`;
    if (leftOut > 0) blocks.push(textBlock(`[${leftOut} of the images and documents were left out: ${limits}]`));
    return blocks.length > 0 ? blocks : [textBlock('(no output)')];
  }

  /** @param {ContentBlock} block */
  #admits(block) {
    const media = this.#media;
    const bytes = Buffer.byteLength('data' in block ? block.data : JSON.stringify(block), 'base64');
    const fits = media.count < mostMedia && media.bytes + bytes <= mostMediaBytes;
    if (fits) [media.count, media.bytes] = [media.count + 1, media.bytes + bytes];
    else media.leftOut++;
    return fits;
  }

  #trim() {
    this.#end = this.#end.map((part) => {
      if (typeof part !== 'string') return part;
      const excess = Math.min(part.length, Math.max(this.#endLength - half, 0));
      this.#endLength -= excess;
      this.#cutLength += excess;
      return part.slice(excess);
    });
  }
}

/**
 * @param {(string | ContentBlock)[]} parts
 * @param {string | ContentBlock} part
 */
function append(parts, part) {
  const last = parts.at(-1);
  if (typeof part === 'string' && typeof last === 'string') parts[parts.length - 1] = last + part;
  else if (part) parts.push(part);
}
