// From a function's parameters to a tool's schema, and from a tool's arguments back to a call.
import { argumentOf } from './declared.js';
import { ToolError } from './tool.js';

/** @import { Tool as Listing } from '@modelcontextprotocol/server' */
/** @import { Schema } from './declared.js' */

/** @typedef {{name: string, required: boolean, kind: string, schema: Schema}} Parameter */

/**
 * Gives each parameter a name of its own, which Ruby's need not have, and leaves out a block.
 * @param {Parameter[] | null | undefined} parameters None, where the owner cannot tell.
 * @returns {Parameter[]}
 */
export function usableParameters(parameters) {
  if (!parameters) return [{ name: 'args', required: false, kind: 'rest', schema: {} }];
  return parameters
    .filter(({ kind }) => kind !== 'block')
    .map((parameter, index, all) => {
      const isFirst = all.findIndex(({ name }) => name === parameter.name) === index;
      return isFirst && /[\p{L}_$]/u.test(parameter.name ?? '') ? parameter : { ...parameter, name: `arg${index}` };
    });
}

/** @param {Parameter} parameter */
function propertyOf({ kind, schema }) {
  if (kind !== 'rest') return schema;
  const { description, ...items } = schema;
  return { type: 'array', items, ...(description && { description }) };
}

/**
 * @param {Parameter[]} parameters
 * @returns {Listing['inputSchema']}
 */
export function inputSchemaOf(parameters) {
  const named = parameters.filter(({ kind }) => kind !== 'keyword_rest');
  return {
    type: 'object',
    properties: Object.fromEntries(named.map((parameter) => [parameter.name, propertyOf(parameter)])),
    required: named.filter(({ required }) => required).map(({ name }) => name),
    additionalProperties: parameters.find(({ kind }) => kind === 'keyword_rest')?.schema ?? false,
  };
}

/**
 * @param {Parameter[]} parameters
 * @param {Record<string, any>} given They fit `inputSchemaOf(parameters)`.
 */
export function callArguments(parameters, given) {
  const left = new Map(Object.entries(given));
  /** @param {Parameter} parameter */
  const take = (parameter) => {
    const value = argumentOf(left.get(parameter.name), propertyOf(parameter), parameter.name);
    left.delete(parameter.name);
    return value;
  };
  const ordered = parameters.filter(({ kind }) => kind === 'positional' || kind === 'either' || kind === 'rest');
  const lastByPosition = ordered.findLastIndex(({ name, kind }) =>
    kind === 'rest' ? left.get(name)?.length > 0 : kind === 'positional' && left.has(name),
  );
  const args = [];
  let hasGap = false;
  for (const [index, parameter] of ordered.entries()) {
    const { name, kind, schema } = parameter;
    if (kind === 'rest') {
      if (left.has(name)) args.push(.../** @type {unknown[]} */ (take(parameter)));
    } else if (left.has(name)) {
      if (!hasGap) args.push(take(parameter));
    } else if (index > lastByPosition) {
      hasGap = true;
    } else if ('default' in schema) {
      args.push(schema.default);
    } else {
      throw new ToolError(`give '${name}' too: '${ordered[lastByPosition].name}' follows it, and goes by position`);
    }
  }
  const surplus = parameters.find(({ kind }) => kind === 'keyword_rest')?.schema ?? {};
  const kwargs = [...left].map(([name, value]) => {
    const schema = parameters.find((parameter) => parameter.name === name)?.schema ?? surplus;
    return [name, argumentOf(value, schema, name)];
  });
  return { args, kwargs: kwargs.length > 0 ? Object.fromEntries(kwargs) : undefined };
}
