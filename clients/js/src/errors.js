// The daemon's errors, and the connection's, as exceptions.

/** @import { Frame } from './index.js' */

export class KoineError extends Error {
  name = 'KoineError';

  /**
   * @param {string} message
   * @param {number} [code]
   * @param {Record<string, any>} [data]
   */
  constructor(message, code, data) {
    super(message);
    this.code = code;
    this.data = data ?? {};
  }
}

export class ScriptError extends KoineError {
  name = 'ScriptError';

  /** @param {ConstructorParameters<typeof KoineError>} parts */
  constructor(...parts) {
    super(...parts);
    const { language = '', type = '', stack = [], cause } = this.data;
    /** @type {string} */
    this.language = language;
    /** @type {string} */
    this.type = type;
    /** @type {Frame[]} */
    this.frames = stack;
    if (cause) this.cause = new ScriptError(`${cause.type}: ${cause.message}`, this.code, cause);
    const remote = this.frames.map((frame) => `    at ${frame.function} [${frame.language}] (${frame.file}:${frame.line})`);
    const local = (this.stack ?? '').split(this.message).at(-1)?.trimStart();
    this.stack = [`${this.name}: ${this.message}`, ...remote, `    ${local}`].join('\n');
  }
}

export class TimedOut extends KoineError {
  name = 'TimedOut';
}
export class Cancelled extends KoineError {
  name = 'Cancelled';
}
export class Exited extends KoineError {
  name = 'Exited';
}
export class NotFound extends KoineError {
  name = 'NotFound';
}
export class PastLimit extends KoineError {
  name = 'PastLimit';
}
export class NotAllowed extends KoineError {
  name = 'NotAllowed';
}
export class PatchTestFailed extends KoineError {
  name = 'PatchTestFailed';
}
export class NotConvertible extends KoineError {
  name = 'NotConvertible';
}
export class WorkspaceEnded extends KoineError {
  name = 'WorkspaceEnded';
  /** @type {string} */
  reason = this.data.reason ?? '';
  /** @type {number | undefined} */
  signal = this.data.signal;
  /** @type {number | undefined} */
  status = this.data.status;
}
export class StoreUnavailable extends KoineError {
  name = 'StoreUnavailable';
  /** @type {boolean | undefined} */
  mayHaveHappened = this.data.may_have_happened;
}
export class InvalidRequest extends KoineError {
  name = 'InvalidRequest';
}
export class ConnectionFailed extends KoineError {
  name = 'ConnectionFailed';
}
export class ConnectionLost extends KoineError {
  name = 'ConnectionLost';
}
