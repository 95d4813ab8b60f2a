/** @import { Tool } from './tool.js' */

/**
 * @param {string[]} languages
 * @param {number | undefined} timeoutMs
 * @returns {Tool}
 */
export const evaluateTool = (languages, timeoutMs) => ({
  listing: {
    name: 'evaluate',
    title: 'Evaluate code',
    description:
      'Runs code in a workspace that lasts between calls, and gives what it prints and the value of its last expression. ' +
      "The languages call each other's functions and classes by name. Another language's variable is `koine.python.name`, " +
      '`koine.js.name` and so on. ' +
      "`koine.require('python', 'math')` loads any language's library. " +
      '`koine.display(value)` shows a value along the way, and a picture comes back as an image. ' +
      'To see a matplotlib plot, call `plt.show()`. ' +
      'Standard input is empty, and long output is cut.',
    inputSchema: {
      type: 'object',
      properties: {
        language: { type: 'string', description: `One of: ${languages.join(', ')}` },
        code: { type: 'string', description: 'The source' },
      },
      required: ['language', 'code'],
      additionalProperties: false,
    },
  },
  async run({ language, code }, { workspace, signal, transcript, streaming }) {
    const bundle = await workspace.use(signal, (inside) =>
      inside.evaluate(language, code, { ...streaming, timeoutMs, result: 'display' }),
    );
    if (bundle) transcript.conclude(bundle);
  },
});
