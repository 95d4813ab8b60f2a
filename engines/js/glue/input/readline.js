'use strict';
// A readline interface on a request's input. Its prompts go with the request for a line, and the client edits that line.

const { EventEmitter } = require('node:events');
const native = require('../base/native');
const { replace } = require('../base/replacements');
const { firstOf, override, passive } = require('./stream');

const { AbortError } = native.requireInternal('internal/errors');
const emitKeypressEvents = native.requireInternal('internal/readline/emitKeypressEvents');
const { Interface, kNormalWrite, kOldPrompt, kQuestion, kQuestionCallback, kQuestionCancel, kQuestionReject, kTtyWrite } =
  native.requireInternal('internal/readline/interface');

/** @typedef {InstanceType<typeof import('./stream').Input>} Input */

/** @type {(editor: any) => import('./stream').Question} */
function questionOf(editor) {
  function withdraw() {
    if (!editor[kQuestionCallback]) return;
    editor[kQuestionCallback] = null;
    editor.setPrompt(editor[kOldPrompt]);
  }
  return {
    prompt: String(editor.getPrompt()),
    isOpen: () => !editor.closed && Boolean(editor[kQuestionCallback] || editor.listenerCount('line') > 0),
    withdraw,
    // As at Ctrl+D on a terminal. The promise would otherwise never settle, and the request never end.
    fail(error = new AbortError('The input has ended')) {
      if (!editor[kQuestionCallback] || !editor[kQuestionReject]) return false;
      withdraw();
      editor[kQuestionReject](error);
      return true;
    },
  };
}

/** @type {(editor: any) => AsyncGenerator<string>} Node's own listens all the time, and so would read ahead. */
async function* linesOf(editor) {
  /** @type {string[]} */
  const lines = [];
  const keep = (/** @type {string} */ line) => lines.push(line);
  passive.add(keep);
  editor.on('line', keep);
  try {
    while (lines.length > 0 || !editor.closed) {
      if (editor.input.errored) throw editor.input.errored;
      if (lines.length === 0) await firstOf(editor, ['line', 'close', 'error']);
      else yield* lines.splice(0);
    }
  } finally {
    editor.off('line', keep);
  }
}

/**
 * An interface that asks to be a terminal is one only while a script listens for the keys that it alone would decode.
 * @type {(editor: any, input: Input) => void}
 */
function typeKeysOnDemand(editor, input) {
  let isAsked = false;
  const hasDecoder = () => Object.getOwnPropertySymbols(input).some((key) => key.description === 'keypress-decoder');
  Object.defineProperty(editor, 'terminal', {
    get: () => isAsked && input.listenerCount('keypress') > 0 && !hasDecoder(),
    set(value) {
      isAsked = value;
    },
    enumerable: true,
    configurable: true,
  });
  const keys = new EventEmitter();
  emitKeypressEvents(keys, editor);
  keys.on('keypress', (text, key) => {
    editor[kTtyWrite](text, key);
    input.emit('keypress', text, key);
  });
  editor.cursor = 0;
  const writeText = editor[kNormalWrite];
  override(editor, kNormalWrite, (/** @type {unknown} */ data) =>
    editor.terminal ? keys.emit('data', data) : writeText.call(editor, data),
  );
}

/** @type {(editor: any, input: Input) => void} */
function adopt(editor, input) {
  const { prompt, [kQuestion]: question } = editor;
  editor.input = input;
  input.expectsInterface = true;
  typeKeysOnDemand(editor, input);
  input.watch(editor, ['line']);
  override(editor, kQuestionCancel, () => questionOf(editor).withdraw());
  input.reviewAfter(editor, kQuestionCancel);
  override(editor, Symbol.asyncIterator, () => linesOf(editor));
  override(editor, kQuestion, (/** @type {unknown[]} */ ...args) => {
    if (!input.claim()) editor.close();
    question.apply(editor, args);
  });
  override(editor, 'prompt', () => {
    const demand = input.claim();
    if (!demand || editor.closed) return prompt.call(editor);
    if (editor.paused) editor.resume();
    // Another interface may have paused it as it closed.
    input.resume();
    demand.question = questionOf(editor);
  });
}

/** @param {(stream: unknown) => Input | undefined} inputBehind */
exports.adoptInterfaces = (inputBehind) => {
  const { setPrompt } = Interface.prototype;
  replace(Interface.prototype, {
    /** @this {any} The constructor calls this once it has its input, and before it listens or knows of a terminal. */
    setPrompt(/** @type {string} */ prompt) {
      const input = this.terminal === undefined && inputBehind(this.input);
      if (input) adopt(this, input);
      setPrompt.call(this, prompt);
    },
  });
};
