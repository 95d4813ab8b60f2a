'use strict';
// From the types of JSDoc and TypeScript to JSON Schemas.

/** @typedef {Record<string, any>} Schema */
/** @typedef {{ schema: Schema, isOptional: boolean, isRest: boolean }} Declared */
/** @typedef {{ parameters: Declared[], returns: Schema | null }} Callable */
/** @typedef {(name: string) => Schema | undefined} Lookup */

const tokenPattern = /"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|`[^`]*`|-?\d[\w.]*|[$\p{ID_Continue}]+|\.\.\.|=>|\S/gu;

/** JSON has no `undefined`: a union leaves it out, and by itself it arrives as null. */
const absent = Object.freeze({ type: 'null' });

const simpleTypes = new Map(
  Object.entries({
    string: 'string',
    number: 'number',
    float: 'number',
    integer: 'integer',
    int: 'integer',
    bigint: 'integer',
    boolean: 'boolean',
    bool: 'boolean',
    null: 'null',
    object: 'object',
    array: 'array',
  }),
);
const sequences = /^(?:Readonly)?(?:Array|Set)$|^Iterable$|^array$/;
const dictionaries = /^(?:Record|(?:Readonly)?Map|[Oo]bject)$/;

/** @type {(schema: Schema) => boolean} */
const isAnything = (schema) => Object.keys(schema).length === 0;

/** @type {(value: unknown) => Schema} */
const constant = (value) => ({ type: typeof value, enum: [value] });

/** @type {(items: Schema) => Schema} */
const listOf = (items) => (isAnything(items) ? { type: 'array' } : { type: 'array', items });

/** @type {(members: Schema[]) => Schema} */
function unionOf(members) {
  /** @type {Schema[]} */
  const merged = [];
  for (const member of members.flatMap((schema) => (schema === absent ? [] : (schema.anyOf ?? [schema])))) {
    if (isAnything(member)) return {};
    const at = merged.findIndex((other) => other.enum && member.enum && other.type === member.type);
    if (at >= 0) merged[at] = { type: member.type, enum: [...new Set([...merged[at].enum, ...member.enum])] };
    else if (!merged.some((other) => JSON.stringify(other) === JSON.stringify(member))) merged.push(member);
  }
  return merged.length > 1 ? { anyOf: merged } : (merged[0] ?? absent);
}

/** @type {(object: Schema, name: string, schema: Schema, isRequired: boolean) => Schema} */
function withProperty({ required = [], ...object }, name, schema, isRequired) {
  const others = required.filter((/** @type {string} */ other) => other !== name);
  const names = !isRequired ? others : others.length < required.length ? required : [...required, name];
  const properties = { ...object.properties, [name]: schema };
  return { ...object, type: 'object', properties, ...(names.length > 0 && { required: names }) };
}

/** @type {(object: Schema, more: Schema, isRequired?: boolean) => Schema} */
const withPropertiesOf = (object, { properties, required = [] }, isRequired) =>
  Object.keys(properties).reduce(
    (sum, name) => withProperty(sum, name, properties[name], isRequired ?? required.includes(name)),
    object,
  );

/** @type {(name: string) => Schema} */
function namedSchema(name) {
  if (name === 'Date') return { type: 'string', format: 'date-time' };
  if (name === 'Buffer' || name === 'Uint8Array') return { type: 'string', contentEncoding: 'base64' };
  const type = simpleTypes.get(name.toLowerCase());
  return type ? { type } : {};
}

/** @type {(name: string, parameters: Schema[]) => Schema} */
function generic(name, [first, second]) {
  if (sequences.test(name)) return { ...listOf(first), ...(name.endsWith('Set') && { uniqueItems: true }) };
  if (/^(Promise|PromiseLike|Awaited|Readonly)$/.test(name)) return first;
  if (/^(Partial|Required)$/.test(name) && first.properties) return withPropertiesOf(first, first, name === 'Required');
  if (!dictionaries.test(name)) return namedSchema(name);
  const values = second ?? first;
  /** @type {unknown[] | undefined} */
  const keys = name === 'Record' ? first.enum : undefined;
  if (keys) return keys.reduce((/** @type {Schema} */ sum, key) => withProperty(sum, String(key), values, true), {});
  return isAnything(values) ? { type: 'object' } : { type: 'object', additionalProperties: values };
}

/** Throws a SyntaxError at what it does not understand. */
class TypeReader {
  #tokens;
  #at = 0;
  #lookup;
  /** @type {Callable | undefined} The function type that ended last, and so the outermost. */
  callable;

  /**
   * @param {string} text
   * @param {Lookup} lookup
   */
  constructor(text, lookup) {
    this.#tokens = text.match(tokenPattern) ?? [];
    this.#lookup = lookup;
  }

  whole() {
    const declared = this.#declared();
    if (this.#at < this.#tokens.length) throw new SyntaxError('the type goes on');
    return declared;
  }

  /** @param {string[]} tokens */
  #take(...tokens) {
    const isThere = tokens.every((token, index) => this.#tokens[this.#at + index] === token);
    if (isThere) this.#at += tokens.length;
    return isThere;
  }

  #next() {
    if (this.#at === this.#tokens.length) throw new SyntaxError('the type ends early');
    return this.#tokens[this.#at++];
  }

  /** @type {<T>(closing: string, read: () => T) => T[]} */
  #list(closing, read) {
    const items = [];
    while (!this.#take(closing)) {
      items.push(read());
      if (!this.#take(',')) this.#take(';');
    }
    return items;
  }

  /** @returns {Declared} */
  #declared() {
    const isRest = this.#take('...');
    const members = this.#members();
    const schema = unionOf(members);
    return { schema, isOptional: this.#take('=') || (members.includes(absent) && members.length > 1), isRest };
  }

  /** @returns {Declared} A parameter or an item of a tuple, which may have a name. */
  #labelled() {
    const start = this.#at;
    const isRest = this.#take('...');
    this.#at += 1;
    const isOptional = this.#take('?', ':');
    if (!isOptional && !this.#take(':')) this.#at = start + Number(isRest);
    const declared = this.#declared();
    const schema = isRest && declared.schema.type === 'array' ? (declared.schema.items ?? {}) : declared.schema;
    return { schema, isOptional: isOptional || declared.isOptional || this.#take('?'), isRest };
  }

  /** @returns {Schema[]} */
  #members() {
    const members = [];
    this.#take('|');
    do members.push(this.#intersection());
    while (this.#take('|'));
    return members;
  }

  #intersection() {
    let schema = this.#postfix();
    while (this.#take('&')) {
      const more = this.#postfix();
      schema = schema.properties && more.properties ? withPropertiesOf(schema, more) : {};
    }
    return schema;
  }

  /** @returns {Schema} */
  #postfix() {
    if (this.#take('?')) {
      return /^[\w$({["']/.test(this.#tokens[this.#at] ?? '') ? unionOf([this.#postfix(), { type: 'null' }]) : {};
    }
    if (!this.#take('!')) this.#take('readonly');
    let schema = this.#primary();
    while (this.#take('[', ']')) schema = listOf(schema);
    this.#take('!');
    return this.#at === this.#tokens.length - 1 && this.#take('?') ? unionOf([schema, { type: 'null' }]) : schema;
  }

  /** @returns {Schema} */
  #primary() {
    if (this.#take('*')) return {};
    if (this.#take('{')) return this.#object();
    if (this.#take('[')) return this.#tuple();
    if (this.#take('function', '(')) return this.#function(this.#parameters(), this.#take(':'));
    if (this.#take('(')) {
      const inside = this.#parameters();
      return this.#take('=>') ? this.#function(inside, true) : (inside[0]?.schema ?? {});
    }
    const token = this.#next();
    if (/^["']./.test(token)) return constant(token.slice(1, -1).replace(/\\(.)/g, '$1'));
    if (/^`./.test(token)) return { type: 'string' };
    if (Number.isFinite(Number(token))) return constant(Number(token));
    if (!/^[$_\p{ID_Start}]/u.test(token)) throw new SyntaxError('no type starts with that');
    return this.#named(token);
  }

  /** @type {(first: string) => Schema} */
  #named(first) {
    let name = first;
    if (name === 'import' && this.#take('(')) this.#parameters();
    while (this.#tokens[this.#at + 1] !== '<' && this.#take('.')) name += `.${this.#next()}`;
    if (this.#take('<') || this.#take('.', '<')) {
      const parameters = this.#list('>', () => unionOf(this.#members()));
      return this.#lookup(name) ?? (parameters.length > 0 ? generic(name, parameters) : {});
    }
    if (name === 'true' || name === 'false') return constant(name === 'true');
    if (name === 'undefined' || name === 'void') return absent;
    return this.#lookup(name) ?? namedSchema(name);
  }

  #parameters() {
    return this.#list(')', () => this.#labelled());
  }

  /** @type {(parameters: Declared[], hasResult: boolean) => Schema} */
  #function(parameters, hasResult) {
    this.callable = { parameters, returns: hasResult ? unionOf(this.#members()) : null };
    return {};
  }

  #tuple() {
    const all = this.#list(']', () => this.#labelled());
    const fixed = all.filter(({ isRest }) => !isRest);
    const rest = all.find(({ isRest }) => isRest);
    if (rest && rest !== all.at(-1)) return { type: 'array' };
    return {
      type: 'array',
      ...(fixed.length > 0 && { prefixItems: fixed.map(({ schema }) => schema) }),
      minItems: fixed.filter(({ isOptional }) => !isOptional).length,
      ...(rest ? { items: rest.schema } : { maxItems: fixed.length }),
    };
  }

  #object() {
    /** @type {Schema} */
    let object = { type: 'object' };
    this.#list('}', () => {
      if (!/[?:]/.test(this.#tokens[this.#at + 1] ?? '')) this.#take('readonly');
      if (this.#take('[')) {
        this.#list(']', () => this.#labelled());
        this.#take(':');
        object.additionalProperties = this.#declared().schema;
        return;
      }
      const name = this.#next().replace(/^(["'])(.*)\1$/, '$2');
      const isMarked = this.#take('?');
      if (this.#take('(')) this.#parameters();
      const { schema = {}, isOptional = false } = this.#take(':') ? this.#declared() : {};
      object = withProperty(object, name, schema, !isMarked && !isOptional);
    });
    return object;
  }
}

/** @type {(text: string, lookup: Lookup) => Declared & { callable?: Callable }} */
function readType(text, lookup) {
  const reader = new TypeReader(text, lookup);
  try {
    return { ...reader.whole(), callable: reader.callable };
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    return { schema: {}, isOptional: false, isRest: false };
  }
}

module.exports = { isAnything, readType, withProperty };
