import * as errors from './errors.js';

/** @import { Handle } from './handles.js' */
/** @import { Options } from './index.js' */

/** @type {Record<string, typeof errors.KoineError>} */
const errorClasses = {
  '-32000': errors.ScriptError,
  '-32001': errors.TimedOut,
  '-32002': errors.Cancelled,
  '-32003': errors.Exited,
  '-32004': errors.NotFound,
  '-32005': errors.PastLimit,
  '-32006': errors.NotAllowed,
  '-32007': errors.PatchTestFailed,
  '-32008': errors.NotConvertible,
  '-32009': errors.WorkspaceEnded,
  '-32010': errors.StoreUnavailable,
  '-32600': errors.InvalidRequest,
  '-32601': errors.InvalidRequest,
  '-32602': errors.InvalidRequest,
};

let lastId = 0;

/** One request, from its encoding to its outcome. */
export class Request {
  id = ++lastId;
  done = false;
  /** @type {Options} */
  options = {};
  /** @type {Handle[]} Kept from release until the daemon has read them. */
  handles = [];
  /** @type {Request[] | undefined} */
  batch;
  /** @type {(() => void)[]} */
  cleanups = [];
  /** @type {(json: any) => any} */
  read = (json) => json;
  /** @type {(outcome: () => any) => void} */
  #resolve = () => {};
  /** @type {Promise<() => any>} */
  #outcome = new Promise((resolve) => (this.#resolve = resolve));

  /**
   * @param {string} method
   * @param {string} params As JSON.
   */
  constructor(method, params = '{}') {
    this.text = `{"jsonrpc":"2.0","id":${this.id},"method":${JSON.stringify(method)},"params":${params}}`;
  }

  /** The daemon's error is made here, after an await, so that its stack leads to the caller. */
  async result() {
    return (await this.#outcome)();
  }

  /** @param {{result?: any, error?: {code: number, message: string, data?: any}}} reply */
  answer({ result, error }) {
    if (error) {
      return this.#settle(() => {
        throw new (errorClasses[error.code] ?? errors.KoineError)(error.message, error.code, error.data);
      });
    }
    try {
      // Read even when nobody waits any more, so that its handles are released.
      const value = this.read(result);
      this.#settle(() => value);
    } catch (failure) {
      this.fail(failure);
    }
  }

  /** @param {unknown} error */
  fail(error) {
    this.#settle(() => {
      throw error;
    });
  }

  /** @param {() => any} outcome */
  #settle(outcome) {
    this.done = true;
    this.handles = [];
    for (const cleanUp of this.cleanups.splice(0)) cleanUp();
    this.#resolve(outcome);
  }
}
