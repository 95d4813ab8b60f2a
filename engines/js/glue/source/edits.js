'use strict';

const lineBreaks = /\r\n?|[\n\u2028\u2029]/g;

/** Changes to a text that leave every line where it was. */
exports.Edits = class Edits {
  /** @type {{ start: number, end: number, text: string, rank: number }[]} */
  #edits = [];

  /** @type {(start: number, end: number, text: string) => void} */
  replace(start, end, text) {
    this.#edits.push({ start, end, text, rank: Infinity });
  }

  /**
   * Wrappings nest as their ranges do. Of two around one range, the later is outside.
   * @type {(range: { start: number, end: number }, before: string, after: string) => void}
   */
  wrap({ start, end }, before, after) {
    const size = end - start + 1 - 1 / (this.#edits.length + 2);
    if (before) this.#edits.push({ start, end: start, text: before, rank: 1 / size });
    if (after) this.#edits.push({ start: end, end, text: after, rank: -1 / size });
  }

  /** @param {string} code */
  applyTo(code) {
    let result = '';
    let copied = 0;
    for (const { start, end, text } of this.#edits.sort((a, b) => a.start - b.start || a.rank - b.rank)) {
      result += code.slice(copied, start) + text + (code.slice(start, end).match(lineBreaks)?.join('') ?? '');
      copied = end;
    }
    return result + code.slice(copied);
  }
};
