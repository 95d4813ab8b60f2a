import { Place } from './places.js';
import { Request } from './request.js';
import { decode, Encoder } from './values.js';

/** @import { Connection } from './connection.js' */
/** @import { Options } from './index.js' */

const scriptParams = ['workspace', 'timeout_ms', 'output', 'input', 'as', 'await'];

/** @type {Map<string, string[]>} Of the parameters that options stand for, those that each method takes. */
const optionParams = new Map(
  Object.entries({
    'evaluate construct set has delete keys require iterate complete patch emit': scriptParams,
    call: [...scriptParams, 'concurrent'],
    get: [...scriptParams, 'fresh'],
    'workspace.finish': ['workspace', 'timeout_ms', 'output'],
    'check describe file.read file.write file.list': ['workspace', 'timeout_ms'],
    'observe subscribe workspace.configure': ['workspace'],
    'job.wait': ['timeout_ms'],
  }).flatMap(([methods, params]) => methods.split(' ').map((method) => [method, params])),
);
const optionNames = 'workspace timeoutMs onOutput onDisplay onInput capture signal result wait concurrent fresh'.split(' ');

/** A connection with a set of options: what makes requests and reads their results. */
export class Context {
  /**
   * @param {Connection} connection
   * @param {(context: Context, place: Place) => any} makeProxy
   * @param {Options} options
   */
  constructor(connection, makeProxy, options) {
    const unknown = Object.keys(options).find((name) => !optionNames.includes(name));
    if (unknown) throw new TypeError(`there is no option '${unknown}'; there are: ${optionNames.join(', ')}`);
    const { timeoutMs = 0 } = options;
    if (!Number.isFinite(timeoutMs) || timeoutMs < 0) {
      throw new RangeError(`timeoutMs is a number of milliseconds, or 0 for none, not ${timeoutMs}`);
    }
    this.connection = connection;
    this.makeProxy = makeProxy;
    this.options = options;
  }

  /** @param {Options} options */
  with(options) {
    return new Context(this.connection, this.makeProxy, { ...this.options, ...options });
  }

  /** What concerns one result is not handed on to what is later read from it. */
  forProxies() {
    const { workspace, timeoutMs, onOutput, onDisplay, onInput } = this.options;
    return new Context(this.connection, this.makeProxy, { workspace, timeoutMs, onOutput, onDisplay, onInput });
  }

  /**
   * A handle is valid only in the workspace that it came from.
   * @param {Place} [place]
   */
  around(place) {
    const handle = place?.root.handle;
    return handle && handle.workspace !== this.options.workspace ? this.with({ workspace: handle.workspace }) : this;
  }

  encoder() {
    return new Encoder((callback) => this.connection.callbacks.register(callback, this.forProxies()));
  }

  /** @param {any} tag */
  proxy(tag) {
    return this.makeProxy(this.forProxies(), new Place({ handle: this.connection.ledger.add(tag, this.options.workspace) }));
  }

  /** @param {unknown} json */
  decode(json) {
    return decode(json, (tag) => this.proxy(tag));
  }

  /**
   * @param {string} method
   * @param {Record<string, any>} params
   * @param {Place} [place]
   * @returns {Request}
   */
  request(method, params, place) {
    const context = params.workspace === undefined ? this.around(place) : this.with({ workspace: params.workspace });
    const encoder = context.encoder();
    const members = Object.entries({ ...context.#paramsFor(method), ...(place && placeParams(place)), ...params })
      .filter(([name, value]) => value !== undefined || name === 'value')
      .map(([name, value]) => `${JSON.stringify(name)}:${encoder.write(value)}`);
    const request = new Request(method, `{${members}}`);
    request.options = context.options;
    request.handles = encoder.handles;
    request.read = (json) => context.decode(json);
    return request;
  }

  /** @param {string} method */
  #paramsFor(method) {
    const { workspace, timeoutMs, onOutput, onDisplay, onInput, capture, result, wait, concurrent, fresh } = this.options;
    /** @type {Record<string, unknown>} */
    const params = {
      workspace,
      timeout_ms: timeoutMs && Math.ceil(timeoutMs),
      output: capture && ['evaluate', 'call', 'construct'].includes(method) ? 'capture' : (onOutput || onDisplay) && 'stream',
      input: onInput && true,
      as: result,
      await: wait,
      concurrent,
      fresh: fresh || undefined,
    };
    return Object.fromEntries((optionParams.get(method) ?? []).map((name) => [name, params[name]]));
  }
}

/** @param {Place} place */
function placeParams({ root, path }) {
  const target = root.handle || root.earlier ? new Place(root) : undefined;
  return { target, language: root.language, path: path.length ? path : undefined };
}
