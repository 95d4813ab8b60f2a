// The functions of modules as tools.
import { base64Of, isRemote, plainJson } from '../json.js';
import { imageTypeOf } from '../media.js';
import { resultOf } from './declared.js';
import { callArguments, inputSchemaOf, usableParameters } from './parameters.js';
import { misfitOf, ToolError } from './tool.js';
import { cut, mostCharacters } from './transcript.js';

/** @import { Schema } from './declared.js' */
/** @import { Parameter } from './parameters.js' */
/** @import { Call, Tool } from './tool.js' */

/** @typedef {{path: string[], doc?: string | null, parameters?: Parameter[] | null, returns?: Schema | null}} Description */

/** A declared result is owed whole as structured content, even where its text is cut. */
const longestDeclaredResult = 2 ** 20;

/**
 * Structured content is an object, so any other result stands under `result`.
 * @param {Schema | null | undefined} returns
 */
function outputSchemaOf(returns) {
  if (!returns || !['type', 'anyOf', 'oneOf', 'enum', 'const'].some((keyword) => keyword in returns)) return undefined;
  return returns.type === 'object' ? returns : { type: 'object', properties: { result: returns }, required: ['result'] };
}

/**
 * @param {unknown} value
 * @param {Schema | undefined} outputSchema
 * @param {boolean} isWrapped Whether the schema has the value under `result`.
 * @param {Call} call
 */
function showData(value, outputSchema, isWrapped, { client, transcript }) {
  const json = plainJson(client, value);
  const text = JSON.stringify(json);
  const image = value instanceof Uint8Array && imageTypeOf(value);
  if (image) transcript.conclude({ [image]: base64Of(value) });
  else transcript.say(cut(typeof json === 'string' ? json : text));

  const structured = text.startsWith('{') && !isWrapped ? json : { result: json };
  if (!outputSchema) return image || text.length > mostCharacters ? undefined : structured;
  if (text.length > longestDeclaredResult) {
    throw new ToolError(`The function ran, but its result has more than ${longestDeclaredResult} characters.`);
  }
  const misfit = misfitOf(outputSchema, JSON.parse(isWrapped ? `{"result":${text}}` : text));
  if (misfit) throw new ToolError(`The function ran, but its result is not of the type that it declares: ${misfit}`);
  return structured;
}

/**
 * @param {string} name
 * @param {Description} description
 * @param {{seesOutput: boolean, timeoutMs?: number}} options
 * @returns {Tool}
 */
export function functionTool(name, { path, doc, returns, ...description }, { seesOutput, timeoutMs }) {
  const parameters = usableParameters(description.parameters);
  const outputSchema = outputSchemaOf(returns);
  const title = path.join('.');
  return {
    path,
    listing: { name, title, description: doc || `Calls ${title}.`, inputSchema: inputSchemaOf(parameters), outputSchema },
    async run(given, call) {
      const client = call.client.options({ ...(seesOutput && call.streaming), signal: call.signal, timeoutMs });
      const value = await client.request('call', { path, ...callArguments(parameters, given), concurrent: true, typed: true });
      if (returns && outputSchema) {
        return showData(await resultOf(client, value, returns), outputSchema, outputSchema !== returns, call);
      }
      if (!isRemote(value)) return showData(value, undefined, false, call);
      try {
        call.transcript.conclude((await client.options({ result: 'display' }).get(value)) ?? {});
      } finally {
        client.release(value);
      }
    },
  };
}
