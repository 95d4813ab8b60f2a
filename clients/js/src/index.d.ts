/// <reference lib="esnext.disposable" />

/**
 * Connects to `unix:PATH`, `tcp:HOST:PORT`, `tls:HOST:PORT` or a WebSocket URL; outside Node, only to the last.
 * In Node the default is `$KOINE_ADDRESS`, else the daemon's default socket.
 */
export function connect(address?: string, options?: ConnectOptions): Promise<Client>;

/** The place at `path` under a proxy, a scope or a batch's member. Nothing is sent. */
export function at(root: Where, path: Path): Where;
/** Marks an argument as keyword arguments. */
export function keywords(values: Record<string, unknown>): object;
/** Marks an argument as a Ruby block. */
export function block(body: Function): object;

/** A dotted string or an array of keys. */
export type Path = string | readonly unknown[];
/** A path in the registry, a proxy or one of its properties, a batch's member, or what `at` gives. */
export type Where = Path | object;

/** The type of a proxy of a `T`: each property is awaited, and each function gives a promise. */
export type Remote<T> = (T extends (...args: infer Args) => infer Result
  ? (...args: Args) => Promise<Awaited<Result>>
  : unknown) &
  (T extends new (...args: infer Args) => infer Made ? new (...args: Args) => Promise<Remote<Made>> : unknown) &
  (T extends Iterable<infer Item> ? AsyncIterable<Item> : unknown) &
  (T extends object ? { readonly [Key in keyof T & (string | number)]: Remote<T[Key]> & PromiseLike<T[Key]> } : unknown) &
  Disposable;

export interface Options {
  /** A named workspace. Default: the connection's own. */
  workspace?: string;
  /** 0 for none. Default: the daemon's. */
  timeoutMs?: number;
  /** Receives what the script prints, all of it before the result. */
  onOutput?: (text: string, stream: 'stdout' | 'stderr') => void;
  /** Cancels the request, which then rejects with `Cancelled` unless it finished first. */
  signal?: AbortSignal;
  /** `ref` gives proxies of lists and maps too; `repr` gives the display text. */
  result?: 'value' | 'ref' | 'repr' | 'none';
  /** With false, a promise or coroutine comes back as a proxy. */
  wait?: boolean;
  /** A call holds up no other request of its workspace, and waits for none. */
  concurrent?: boolean;
}

export interface EvaluateOptions extends Options {
  /** Top-level names to set first. */
  bindings?: Record<string, unknown>;
  filename?: string;
}

export interface ConnectOptions extends Options {
  /**
   * In Node the default is `$KOINE_TOKEN`. A Unix socket needs none. A function is asked at first, and again whenever
   * the daemon no longer takes its last answer. If it throws `NotAllowed`, subscriptions end; after any other error
   * they try again later.
   */
  token?: string | (() => string | Promise<string>);
  /** Options of Node's `tls.connect`, for a `tls:` address. */
  tls?: object;
  /** While a subscription is open, three of these with no word from the daemon end the connection. Default: 10,000. */
  heartbeatMs?: number;
  /** Hears each time that the connection comes up or is lost. */
  onConnection?: (connected: boolean) => void;
}

export interface PatchStep {
  op: 'add' | 'remove' | 'replace' | 'move' | 'copy' | 'test';
  path: string;
  from?: string;
  value?: any;
  old?: any;
}

export interface Methods {
  /** The same client with other options. */
  options(options: Options): this;
  /** Runs code at a language's top level, and gives its last expression. */
  evaluate<T = any>(language: string, code: string, options?: EvaluateOptions): Promise<T>;
  /** A proxy of a library. */
  require<T = any>(language: string, name: string): Promise<T>;
  /** Calls a function, or instantiates a class. */
  call<T = any>(where: Where, ...args: unknown[]): Promise<T>;
  /** JavaScript's `new`. */
  construct<T = any>(where: Where, ...args: unknown[]): Promise<T>;
  get<T = any>(where: Where): Promise<T>;
  set(where: Where, value: unknown): Promise<null>;
  has(where: Where): Promise<boolean>;
  delete(where: Where): Promise<boolean>;
  keys(where: Where): Promise<any[]>;
  /** Applies a JSON Patch under a registry path: all of it, or none. */
  patch(path: Path, steps: readonly PatchStep[]): Promise<null>;
  emit(name: string, payload?: unknown): Promise<null>;
  ping(): Promise<'pong'>;
  status(): Promise<Record<string, any>>;
  /** Any method of the protocol, by name. */
  request<T = any>(method: string, params?: Record<string, unknown>): Promise<T>;
}

export interface Client extends Methods, AsyncDisposable {
  /** A proxy of a language's top level. */
  scope<T = any>(language: string): T;
  /**
   * Sends the requests that `fill` makes as one message. A later one may use an earlier one's promise as a value or
   * a place. Gives all the results, or the first failure.
   */
  batch(fill: (batch: Methods) => unknown): Promise<any[]>;
  iterate<T = any>(where: Where): AsyncGenerator<T, void>;
  /** A live copy, which resumes after a reconnect. */
  mirror<T = any>(where: Where, onChange?: OnChange<T>): Promise<Mirror<T>>;
  /** Hears each event of that name, or under it. */
  subscribe(name: string, onEvent: OnEvent): Promise<Subscription>;
  /** Lets go of remote objects now, without waiting for their proxies to be collected. */
  release(...proxies: object[]): void;
  /** Lets go of a function that was passed as a callback. */
  forget(callback: Function): void;
  /** An isolated workspace. With `use`, gives that function's result and closes the workspace after it. */
  openWorkspace(opening?: Opening): Promise<Workspace>;
  openWorkspace<T>(use: (workspace: Workspace) => T): Promise<Awaited<T>>;
  openWorkspace<T>(opening: Opening, use: (workspace: Workspace) => T): Promise<Awaited<T>>;
  /** Closes the connection, for every view that `options` has made of it. */
  close(): Promise<void>;
}

/** The parameters of `workspace.open`. */
export interface Opening {
  /** With no name it gets a made-up one, and ends with the connection at the latest. */
  workspace?: string;
  template?: string;
  cwd?: string;
  /** Null removes a variable. */
  env?: Record<string, string | Uint8Array | null>;
  replace_env?: boolean;
  umask?: number;
  args?: readonly unknown[];
  limits?: { memory_bytes?: number; cpu_seconds?: number; processes?: number; open_files?: number; disk_bytes?: number };
  /** For a sandbox: the paths and events that it may use. */
  rights?: Partial<Record<'read' | 'write' | 'call' | 'subscribe' | 'emit', readonly Path[]>>;
  idle_ms?: number;
}

/** A view of a client whose requests go to an isolated workspace. */
export interface Workspace extends Client {
  readonly name: string;
  readonly pid: number;
  /** Ends it as an interpreter ends, and gives the exit status. `abandon` waits for no timer or thread. */
  finish(options?: { abandon?: boolean }): Promise<number>;
  /** Ends the workspace at once. The connection stays. */
  close(): Promise<void>;
}

export type OnEvent = (payload: any, name: string) => unknown;
export type OnChange<T> = (value: T, patch: PatchStep[]) => unknown;

export interface Subscription extends Disposable {
  /** False once it is closed, and while the connection is down. */
  readonly live: boolean;
  /** What ended it, if it ended by itself. */
  readonly error: Error | undefined;
  close(): void;
}

export interface Mirror<T = any> extends Subscription {
  /** A snapshot, to be read only. A change makes a new one, which shares the unchanged parts. Throws `error`, if any. */
  readonly value: T;
  /** `value`, as a function. With `subscribe` it makes a store for React's `useSyncExternalStore`. */
  readonly getSnapshot: () => T;
  /** Calls `listener` now and after each change, as Svelte expects. Gives the function that ends that. */
  readonly subscribe: (listener: (value: T) => unknown) => () => void;
}

export interface Frame {
  language: string;
  file: string;
  line: number;
  function: string;
}

export class KoineError extends Error {
  /** The protocol's. An error that arose in the client has none. */
  readonly code: number | undefined;
  readonly data: Record<string, any>;
}
/** A script raised. */
export class ScriptError extends KoineError {
  readonly language: string;
  readonly type: string;
  /** Its trace through every language, innermost first. */
  readonly frames: Frame[];
}
/** `data.stopped` is false where the code may still be running. */
export class TimedOut extends KoineError {}
export class Cancelled extends KoineError {}
/** The script called exit, with `data.status`. */
export class Exited extends KoineError {}
export class NotFound extends KoineError {}
export class PastLimit extends KoineError {}
export class NotAllowed extends KoineError {}
export class PatchTestFailed extends KoineError {}
export class NotConvertible extends KoineError {}
/** An isolated workspace's process is gone. `signal` or `status` says how it went, where that is known. */
export class WorkspaceEnded extends KoineError {
  readonly reason: string;
  readonly signal: number | undefined;
  readonly status: number | undefined;
}
/** The daemon could not store a write. The message says whether it may have happened. */
export class StoreUnavailable extends KoineError {}
export class InvalidRequest extends KoineError {}
/** The request was not sent, so it is safe to try again. */
export class ConnectionFailed extends KoineError {}
/** The connection ended after the request was sent. It may have run, and it is not sent again. */
export class ConnectionLost extends KoineError {}
