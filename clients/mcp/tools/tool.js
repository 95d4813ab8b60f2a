// What every tool has in common: checking its arguments, and turning its failures into tool errors.
import { AjvJsonSchemaValidator } from '@modelcontextprotocol/server/validators/ajv';

import { KoineError, ScriptError } from '../../js/node.js';
import { cut, Transcript } from './transcript.js';

/** @import { CallToolResult, Tool as Listing } from '@modelcontextprotocol/server' */
/** @import { Client, Options } from '../../js/src/index.js' */
/** @import { Workspace } from '../workspace.js' */

/**
 * @typedef {object} Caller
 * @property {Client} client
 * @property {Workspace} workspace
 * @property {AbortSignal} signal
 * @property {(text: string, stream: string) => void} narrate
 */

/** @typedef {Caller & {transcript: Transcript, streaming: Options}} Call With `streaming`, output goes to the transcript. */

/**
 * @typedef {object} Tool
 * @property {Listing} listing
 * @property {string[]} [path] Where a module's function stands.
 * @property {(args: any, call: Call) => Promise<Record<string, unknown> | void>} run Gives its structured content, if any.
 */

/** A failure that the model can mend. */
export class ToolError extends Error {}

/** @type {WeakMap<object, (value: unknown) => {errorMessage?: string}>} */
const validators = new WeakMap();

/**
 * Says how a value fails a schema, if it does.
 * @param {object} schema
 * @param {unknown} value
 */
export function misfitOf(schema, value) {
  // A validator keeps each schema that it has compiled, and these change with every reload.
  const validate = validators.getOrInsertComputed(schema, () => new AjvJsonSchemaValidator().getValidator(schema));
  return validate(value).errorMessage;
}

const mostRepeats = 3;

/**
 * A recursion shows its last few turns, through however many functions it goes.
 * @param {string[]} frames
 */
function folded(frames) {
  /** @type {Map<string, number>} */
  const seen = new Map();
  /** @type {string[]} */
  const lines = [];
  let repeats = 0;
  for (const frame of frames) {
    const count = (seen.get(frame) ?? 0) + 1;
    seen.set(frame, count);
    repeats = count > mostRepeats ? repeats + 1 : 0;
    if (repeats > 1) lines.pop();
    lines.push(repeats > 0 ? `  [${repeats} more of the same]` : frame);
  }
  return lines;
}

/**
 * @param {Error} error
 * @returns {string}
 */
function reportOf(error) {
  if (!(error instanceof ScriptError)) return error.message;
  const frames = error.frames.map(
    ({ function: name, file, line, language }) => `  at ${name || '<anonymous>'} (${file}:${line}) [${language}]`,
  );
  const cause = error.cause instanceof Error ? [`Caused by ${reportOf(error.cause)}`] : [];
  return [error.message, ...folded(frames), ...cause].join('\n');
}

/**
 * @param {Tool} tool
 * @param {Record<string, unknown>} args
 * @param {Caller} caller
 * @returns {Promise<CallToolResult>}
 */
export async function runTool({ listing, run }, args, caller) {
  const transcript = new Transcript();
  /** @type {Options} */
  const streaming = {
    onOutput(text, stream) {
      transcript.print(text);
      caller.narrate(text, stream);
    },
    onDisplay: (bundle) => transcript.display(bundle),
  };
  try {
    const unknown = Object.keys(args).find((name) => !Object.hasOwn(listing.inputSchema.properties ?? {}, name));
    if (unknown !== undefined && listing.inputSchema.additionalProperties === false) {
      throw new ToolError(`${listing.name} has no parameter '${unknown}'`);
    }
    const misfit = misfitOf(listing.inputSchema, args);
    if (misfit) throw new ToolError(`Wrong arguments for ${listing.name}: ${misfit}`);
    const structuredContent = await run(args, { ...caller, transcript, streaming });
    return { content: transcript.content(), ...(structuredContent && { structuredContent }) };
  } catch (error) {
    if (!(error instanceof KoineError || error instanceof ToolError)) throw error;
    transcript.say(cut(reportOf(error)));
    return { content: transcript.content(), isError: true };
  }
}
