// Between JSON and the types that a function declares.
import { at, NotFound } from '../../js/node.js';
import { places } from '../../js/src/places.js';
import { bytesOf, instantOf } from '../json.js';
import { ToolError } from './tool.js';

/** @import { Client } from '../../js/src/index.js' */

/** @typedef {Record<string, any>} Schema */

/** @type {Record<string, string>} */
const textMethods = { js: 'toString', python: '__str__', ruby: 'to_s', php: '__toString' };

/** @type {(schema: Schema) => Schema[]} */
const choicesOf = (schema) => (schema.anyOf ?? schema.oneOf)?.flatMap(choicesOf) ?? [schema];

/** @type {(schema: Schema, type: string) => Schema[]} */
const alternatives = (schema, type) => choicesOf(schema).filter((choice) => [choice.type].flat().includes(type));

/** @type {(schema: Schema, index: number) => Schema} */
function itemSchema(schema, index) {
  const [list] = alternatives(schema, 'array');
  return list?.prefixItems?.[index] ?? list?.items ?? {};
}

/** @type {(schema: Schema, key: string) => Schema} */
function memberSchema(schema, key) {
  const [map] = alternatives(schema, 'object');
  return map?.properties?.[key] ?? map?.additionalProperties ?? {};
}

/**
 * Makes bytes and instants of the strings that the schema says stand for them.
 * @param {any} value
 * @param {Schema} schema
 * @param {string} name
 * @returns {unknown}
 */
export function argumentOf(value, schema, name) {
  if (typeof value === 'string') {
    const strings = alternatives(schema, 'string');
    const { contentEncoding, format } = strings.length === 1 ? strings[0] : {};
    try {
      if (contentEncoding === 'base64') return bytesOf(value);
      return format === 'date-time' ? instantOf(value) : value;
    } catch {
      throw new ToolError(`'${name}' is not a valid ${contentEncoding ?? format} string`);
    }
  }
  if (Number.isInteger(value) && !Number.isSafeInteger(value) && alternatives(schema, 'number').length === 0) {
    // Writers of JSON give larger floats an exponent, so what is below this was an integer.
    const wasInteger = Math.abs(value) < 1e21 || alternatives(schema, 'integer').length > 0;
    if (wasInteger) throw new ToolError(`'${name}' holds an integer beyond 2^53, which does not arrive exactly`);
  }
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map((item, index) => argumentOf(item, itemSchema(schema, index), name));
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, argumentOf(item, memberSchema(schema, key), name)]));
}

/**
 * @param {Client} client
 * @param {object} object
 * @param {Schema} schema
 * @returns {Promise<unknown>} Undefined where the schema says nothing of how to read it.
 */
async function readObject(client, object, schema) {
  /** @param {string} key */
  const member = (key) =>
    client.get(at(object, [key])).catch((error) => (error instanceof NotFound ? undefined : Promise.reject(error)));
  const keys = new Set(alternatives(schema, 'object').flatMap(({ properties = {} }) => Object.keys(properties)));
  if (keys.size > 0) {
    const entries = await Promise.all([...keys].map(async (key) => [key, await member(key)]));
    return Object.fromEntries(entries.filter(([, item]) => item !== undefined));
  }
  if (choicesOf(schema).some((choice) => 'enum' in choice)) return member('value');
  const method = textMethods[places.get(object)?.root.handle?.language ?? ''];
  return method && alternatives(schema, 'string').some(({ format }) => format) ? client.call(at(object, [method])) : undefined;
}

/**
 * Puts data in place of the objects that the schema describes as data, such as a dataclass, an Enum or a UUID.
 * @param {Client} client
 * @param {any} value
 * @param {Schema} schema
 * @returns {Promise<unknown>}
 */
export async function resultOf(client, value, schema) {
  if (places.has(value)) {
    const data = await readObject(client, value, schema);
    if (data === undefined) return value;
    client.release(value);
    return places.has(/** @type {object} */ (data)) ? data : resultOf(client, data, schema);
  }
  if (Array.isArray(value)) return Promise.all(value.map((item, index) => resultOf(client, item, itemSchema(schema, index))));
  if (!value || Object.getPrototypeOf(value) !== Object.prototype) return value;
  const entries = Object.entries(value).map(async ([key, item]) => [key, await resultOf(client, item, memberSchema(schema, key))]);
  return Object.fromEntries(await Promise.all(entries));
}
