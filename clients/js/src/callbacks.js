import { NotFound } from './errors.js';

/** @import { Options } from './index.js' */
/** @import { Encoder } from './values.js' */

/**
 * Reads a callback's arguments and writes its result, in the workspace that it was passed to.
 * @typedef {{options: Options, encoder(): Encoder, decode(json: unknown): any}} Codec
 */

/**
 * Calls a listener, and reports what it throws without stopping the messages behind it.
 * @param {() => unknown} listener
 */
export async function notify(listener) {
  try {
    await listener();
  } catch (error) {
    console.error('koine-client: a listener threw', error);
  }
}

/** Local functions that scripts may call. The daemon never says that it is done with one, so each is kept until `forget`. */
export class Callbacks {
  #lastId = 0;
  /** @type {Map<Function, Map<string | undefined, string>>} */
  #ids = new Map();
  /** @type {Map<string, {callback: Function, codec: Codec}>} */
  #entries = new Map();

  /**
   * @param {Function} callback
   * @param {Codec} codec
   */
  register(callback, codec) {
    const byWorkspace = this.#ids.get(callback) ?? new Map();
    const id = byWorkspace.get(codec.options.workspace) ?? String(++this.#lastId);
    this.#ids.set(callback, byWorkspace.set(codec.options.workspace, id));
    this.#entries.set(id, { callback, codec });
    return id;
  }

  /** @param {Function} callback */
  forget(callback) {
    for (const id of this.#ids.get(callback)?.values() ?? []) this.#entries.delete(id);
    this.#ids.delete(callback);
  }

  /**
   * @param {{id: unknown, params: {id: string, args: unknown[]}}} request
   * @param {(text: string) => void} write
   */
  async answer({ id, params }, write) {
    try {
      const entry = this.#entries.get(params.id);
      if (!entry) throw new NotFound('the client has forgotten this callback');
      const { callback, codec } = entry;
      const result = codec.encoder().write(await callback(...codec.decode(params.args)));
      write(`{"jsonrpc":"2.0","id":${JSON.stringify(id)},"result":${result}}`);
    } catch (thrown) {
      const { name, message } = thrown instanceof Error ? thrown : new Error(String(thrown));
      write(JSON.stringify({ jsonrpc: '2.0', id, error: { code: -32000, message, data: { type: name } } }));
    }
  }
}
