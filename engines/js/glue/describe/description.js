'use strict';
// A function's parameters and result as JSON Schemas, from its source and its JSDoc comments.

const native = require('../base/native');
const { nameOf, parametersOf, readSource } = require('../exported/signature');
const { docBefore } = require('../source/doc_comments');
const { parseExpression } = require('../source/parse');
const { readComment } = require('./tags');
const { isAnything, readType, withProperty } = require('./type_schema');

/** @typedef {import('../source/references').Node} Node */
/** @typedef {import('./tags').Tag} Tag */
/** @typedef {import('./type_schema').Schema} Schema */

/** Types that use each other can stand for a schema of any size. */
const mostExpansions = 1000;

/** @type {(node: Node | undefined) => unknown} The JSON that a literal stands for, or else undefined. */
function literalOf(node) {
  /** @type {(values: unknown[], whole: unknown) => unknown} */
  const ifAll = (values, whole) => (values.includes(undefined) ? undefined : whole);
  switch (node?.type) {
    case 'Literal':
      return node.regex || node.value === Infinity ? undefined : node.value;
    case 'TemplateLiteral':
      return node.expressions.length === 0 ? node.quasis[0].value.cooked : undefined;
    case 'UnaryExpression': {
      const operand = literalOf(node.argument);
      return node.operator === '-' && typeof operand === 'number' ? -operand : undefined;
    }
    case 'ArrayExpression': {
      const items = node.elements.map(literalOf);
      return ifAll(items, items);
    }
    case 'ObjectExpression': {
      const entries = node.properties.map((/** @type {Node} */ entry) => [keyOf(entry), literalOf(entry.value)]);
      return ifAll(entries.flat(), Object.fromEntries(entries));
    }
    default:
      return undefined;
  }
}

/** @type {(property: Node) => string | undefined} */
const keyOf = ({ computed, key }) => (computed || !key ? undefined : String(key.name ?? key.value));

/** @type {(schema: Schema, value: unknown) => Schema} */
const withDefault = (schema, value) => (value === undefined ? schema : { ...schema, default: value });

/** @type {(schema: Schema, text: string) => Schema} */
const withText = (schema, text) => (text ? { ...schema, description: text } : schema);

/** @type {(schema: Schema, type: string, edit: (part: Schema) => Schema) => Schema} It looks into a union. */
function editing(schema, type, edit) {
  if (!schema.anyOf) return (schema.type ?? type) === type ? edit({ type, ...schema }) : schema;
  const anyOf = schema.anyOf.map((/** @type {Schema} */ part) => editing(part, type, edit));
  return { ...schema, anyOf };
}

/** @type {(schema: Schema, node: Node) => Schema} Adds what a parameter's defaults and destructuring tell. */
function withPattern(schema, node) {
  if (node.type === 'AssignmentPattern') return withDefault(withPattern(schema, node.left), literalOf(node.right));
  if (node.type === 'ArrayPattern') return editing(schema, 'array', (list) => list);
  if (node.type !== 'ObjectPattern') return schema;
  /** @type {(object: Schema, property: Node) => Schema} */
  function add(object, property) {
    const key = keyOf(property);
    if (key === undefined) return object;
    const isKnown = Object.hasOwn(object.properties ?? {}, key);
    const known = isKnown ? object.properties[key] : (object.additionalProperties ?? {});
    const isRequired = property.value.type !== 'AssignmentPattern' && object.required?.includes(key);
    return withProperty(object, key, withPattern(known, property.value), isRequired);
  }
  return editing(schema, 'object', (object) => node.properties.reduce(add, object));
}

/** The types that one source defines. */
class Types {
  /** @type {Map<string, { head: Tag, prose: string, members: Tag[] }>} */
  #definitions = new Map();
  /** @type {Set<string>} */
  #open = new Set();
  #expansions = 0;

  /** @param {string[]} comments */
  constructor(comments) {
    for (const { prose, tags } of comments.map(readComment)) {
      /** @type {Tag[]} */
      let members = [];
      for (const tag of tags) {
        if (tag.tag !== 'typedef' && tag.tag !== 'callback') members.push(tag);
        else this.#definitions.set(tag.name, { head: tag, prose, members: (members = []) });
      }
    }
  }

  /** @param {string} text */
  read(text) {
    return readType(text, (name) => this.#expand(name));
  }

  /** @type {(tag: Tag, members: Tag[]) => { schema: Schema, isOptional: boolean }} */
  declaredBy(tag, members) {
    const { schema, isOptional } = this.read(tag.type);
    const whole = this.#withMembers(schema, `${tag.name}.`, members);
    const list = members.some(({ name }) => name.startsWith(`${tag.name}[].`))
      ? editing(whole, 'array', (part) => ({ ...part, items: this.#withMembers({}, `${tag.name}[].`, members) }))
      : whole;
    const literal = tag.fallback === undefined ? undefined : literalOf(parseExpression(tag.fallback));
    const fallback = literal === undefined && schema.type === 'string' && isWords(tag.fallback) ? tag.fallback : literal;
    return { schema: withDefault(withText(list, tag.text), fallback), isOptional: isOptional || tag.isOptional };
  }

  /** @type {(type: string) => Tag[] | undefined} */
  tagsOfCallback(type) {
    const definition = this.#definitions.get(type);
    return definition?.head.tag === 'callback' ? definition.members : undefined;
  }

  /** @param {string} type */
  callableOf(type) {
    return this.read(this.#definitions.get(type)?.head.type ?? type).callable;
  }

  /** @type {(schema: Schema, prefix: string, members: Tag[]) => Schema} */
  #withMembers(schema, prefix, members) {
    const own = members.filter(({ name }) => name.startsWith(prefix) && /^[^.]+$/.test(name.slice(prefix.length)));
    return own.reduce((sum, member) => {
      const declared = this.declaredBy(member, members);
      const name = member.name.slice(prefix.length);
      return editing(sum, 'object', (object) => withProperty(object, name, declared.schema, !declared.isOptional));
    }, schema);
  }

  /** @type {(name: string) => Schema | undefined} */
  #expand(name) {
    const definition = this.#definitions.get(name);
    if (!definition) return undefined;
    const { head, prose, members } = definition;
    if (head.tag === 'callback' || this.#open.has(name) || ++this.#expansions > mostExpansions) return {};
    this.#open.add(name);
    const { schema } = this.read(head.type || (members.find(({ tag }) => tag === 'type')?.type ?? ''));
    const properties = members.filter(({ tag }) => tag === 'property');
    const whole = this.#withMembers(schema, '', properties);
    this.#open.delete(name);
    return isAnything(whole) ? whole : withText(whole, head.text || prose);
  }
}

/** @type {(fallback: string | undefined) => boolean} JSDoc lets a string's default go without quotes, unlike code. */
const isWords = (fallback) => /^(?![A-Z_]+$|undefined$)[\p{L}\d -]+$/u.test(fallback ?? '');

/** @type {(source: import('../exported/signature').Source) => { parameters: object[], returns: Schema | null }} */
function declarationsIn({ code, doc, typedefs, params = [], constructorDoc }) {
  const types = new Types(typedefs);
  const written = [constructorDoc, doc].flatMap((comment) => readComment(comment).tags);
  const wholeType = written.find(({ tag }) => tag === 'type')?.type ?? '';
  const tags = [...written, ...(types.tagsOfCallback(wholeType) ?? [])];
  const callable = types.callableOf(wholeType);
  const members = tags.filter(({ tag }) => tag === 'param');
  const tops = members.filter(({ name }) => !name.includes('.'));
  const plain = parametersOf(params);

  const parameters = plain.map(({ name, required, kind }, index) => {
    const node = params[index];
    const isPattern = (node.left ?? node.argument ?? node).type !== 'Identifier';
    // A pattern has no name of its own, so it goes by the tag at its position.
    const placed = isPattern && !plain.some((other) => other.name === tops[index]?.name) ? tops[index] : undefined;
    const inline = readComment(docBefore(code, node.start)).tags.find(({ tag }) => tag === 'type');
    const tag = placed ?? tops.find((top) => top.name === name) ?? inline;
    let { schema = {}, isOptional = false } = (tag ? types.declaredBy(tag, members) : callable?.parameters[index]) ?? {};
    if (kind === 'rest' && tag && schema.type === 'array' && !tag.type.startsWith('...')) {
      schema = withText(schema.items ?? {}, tag.text);
    }
    return { name: placed?.name || name, required: required && !isOptional, kind, schema: withPattern(schema, node) };
  });
  const result = tags.find(({ tag }) => tag === 'returns');
  return { parameters, returns: result ? types.declaredBy(result, []).schema : (callable?.returns ?? null) };
}

/** @type {(value: Function) => { name: string, doc: string | null, parameters: unknown, returns: unknown }} */
function description(value) {
  const name = nameOf(value);
  const source = readSource(value);
  if (!source) return { name, doc: null, parameters: null, returns: null };
  const doc = readComment(source.doc).prose || readComment(source.constructorDoc).prose || null;
  if (source.params) return { name, doc, ...declarationsIn(source) };
  const base = Object.getPrototypeOf(value);
  const handler = native.handlerOf(base);
  const { parameters = null } = handler ? native.operate(handler, 'description') : description(base);
  return { name, doc, parameters, returns: null };
}

module.exports = { description };
