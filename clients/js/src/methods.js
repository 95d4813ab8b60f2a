import { Place, placeOf, places } from './places.js';

/** @import { Context } from './context.js' */
/** @import { EvaluateOptions, Methods as PublicMethods, Options, PatchStep, Path, Where } from './index.js' */
/** @import { Request } from './request.js' */

/** An argument that goes as a parameter of its own. */
class Marked {
  /** @param {{kwargs: object} | {block: unknown}} param */
  constructor(param) {
    this.param = param;
  }
}

/** @param {Record<string, unknown>} kwargs */
export const keywords = (kwargs) => new Marked({ kwargs });

/** @param {unknown} block */
export const block = (block) => new Marked({ block });

/** @param {unknown[]} values */
export function callParams(values) {
  const marked = values.filter((value) => value instanceof Marked).map((value) => value.param);
  return Object.assign({ args: values.filter((value) => !(value instanceof Marked)) }, ...marked);
}

/**
 * The daemon's methods, declared once for a client and for a batch.
 * @implements {PublicMethods}
 */
export class Methods {
  #context;
  #send;

  /**
   * @param {Context} context
   * @param {(make: () => Request) => Promise<any>} send
   */
  constructor(context, send) {
    this.#context = context;
    this.#send = send;
  }

  /**
   * @param {Options} options
   * @returns {this}
   */
  options(options) {
    return Reflect.construct(this.constructor, [this.#context.with(options), this.#send]);
  }

  /**
   * @param {string} method
   * @param {Record<string, unknown>} params
   */
  request(method, params = {}) {
    return this.#send(() => this.#context.request(method, params));
  }

  /**
   * @param {string} language
   * @param {string} code
   * @param {EvaluateOptions} options
   */
  evaluate(language, code, { bindings, filename, ...options } = {}) {
    return this.#send(() => this.#context.with(options).request('evaluate', { language, code, bindings, filename }));
  }

  /** @type {PublicMethods['require']} */
  require(language, name) {
    return this.request('require', { language, name });
  }

  /** @type {PublicMethods['check']} */
  check(language, code) {
    return this.request('check', { language, code });
  }

  /** @param {Where} where */
  describe(where) {
    return this.#at('describe', where);
  }

  /**
   * @param {Where} where
   * @param {unknown[]} args
   */
  call(where, ...args) {
    return this.#at('call', where, callParams(args));
  }

  /** @type {PublicMethods['construct']} */
  construct(where, ...args) {
    return this.#at('construct', where, callParams(args));
  }

  /** @param {Where} where */
  get(where) {
    return this.#at('get', where);
  }

  /** @type {PublicMethods['set']} */
  set(where, value) {
    return this.#at('set', where, { value });
  }

  /** @param {Where} where */
  has(where) {
    return this.#at('has', where);
  }

  /** @param {Where} where */
  delete(where) {
    return this.#at('delete', where);
  }

  /** @param {Where} where */
  keys(where) {
    return this.#at('keys', where);
  }

  /**
   * @param {Path} path
   * @param {readonly PatchStep[]} patch
   */
  patch(path, patch) {
    return this.#at('patch', path, { patch });
  }

  /** @type {PublicMethods['emit']} */
  emit(name, payload) {
    return this.request('emit', { name, payload });
  }

  ping() {
    return this.request('ping');
  }

  status() {
    return this.request('status');
  }

  jobs() {
    return this.request('job.list');
  }

  listFiles(path = '.') {
    return this.request('file.list', { path });
  }

  /**
   * @param {string} method
   * @param {Where} where
   */
  #at(method, where, params = {}) {
    return this.#send(() => this.#context.request(method, params, placeOf(where)));
  }
}

/**
 * Gathers the requests that `fill` makes, and sends them as one message.
 * @param {Context} context
 * @param {(batch: Methods) => unknown} fill
 */
export async function runBatch(context, fill) {
  /** @type {Request[]} */
  const requests = [];
  /** @type {Promise<any>[]} */
  const members = [];
  let open = true;
  const batch = new Methods(context, (make) => {
    if (!open) throw new Error('this batch has been sent already');
    const request = make();
    const member = request.result();
    // The batch's own promise reports the failure.
    member.catch(() => {});
    request.batch = requests;
    requests.push(request);
    members.push(member);
    places.set(member, new Place({ earlier: request.id }));
    return member;
  });
  const returned = /** @type {any} */ (fill(batch));
  open = false;
  if (returned instanceof Promise && !members.includes(returned)) {
    throw new TypeError('a batch is sent when its function returns, so that function cannot be async');
  }
  if (requests.length) context.connection.submit(requests);
  const results = [];
  for (const outcome of await Promise.allSettled(members)) {
    if (outcome.status === 'rejected') throw outcome.reason;
    results.push(outcome.value);
  }
  return results;
}
