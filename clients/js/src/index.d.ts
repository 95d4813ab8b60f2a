/// <reference lib="esnext.disposable" />

/**
 * Connects to `unix:PATH`, `tcp:HOST:PORT`, `tls:HOST:PORT` or a WebSocket URL; outside Node, only to the last.
 * In Node the default is `$KOINE_ADDRESS`, else the daemon's default socket.
 */
export function connect(address?: string, options?: ConnectOptions): Promise<Client>;

/** The place at `path` under a proxy, a scope or a batch's member. Nothing is sent. */
export function at(root: Where, path: Path): Where;
/** Marks an argument as keyword arguments. */
export function keywords<T extends Record<string, unknown>>(values: T): Keywords<T>;
declare const marked: unique symbol;
/** What `keywords` gives. */
export interface Keywords<T> {
  readonly [marked]: T;
}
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

/**
 * The registry's functions by dotted path, such as `'shop.total'(net: number): number`. Declarations that are merged
 * into it, as `koine types` prints them, make `call` typed for those paths.
 */
export interface Functions {}

/** What `call` takes: the declared parameters, and at any other place anything. */
export type ArgumentsAt<At> = At extends keyof Functions
  ? Functions[At] extends (...args: infer Args) => unknown
    ? Args
    : never
  : unknown[];
/** What `call` gives: the declared result, and at any other place `any`. */
export type ResultAt<At> = At extends keyof Functions
  ? Functions[At] extends (...args: never) => infer Result
    ? Awaited<Result>
    : never
  : any;

/** A value's likenesses by MIME type. Binary ones are base64 text. */
export interface Bundle {
  'text/plain': string;
  [type: string]: any;
}

/** A result under the option `capture`. */
export interface Captured<T = any> {
  value: T;
  stdout: string;
  stderr: string;
  displays?: Bundle[];
}

export interface Options {
  /** A named workspace. Default: the connection's own. */
  workspace?: string;
  /** 0 for none. Default: the daemon's. */
  timeoutMs?: number;
  /** Receives what the script prints, all of it before the result. */
  onOutput?: (text: string, stream: 'stdout' | 'stderr') => void;
  /** Receives what the script displays, in order with its text. Without it, `onOutput` gets the plain text. */
  onDisplay?: (bundle: Bundle) => void;
  /** Answers the script's reads of standard input with a line or exact bytes, or with null for the end. */
  onInput?: (prompt: string, password: boolean) => string | Uint8Array | null | PromiseLike<string | Uint8Array | null>;
  /** `evaluate`, `call` and `construct` give a `Captured`, and the output handlers get nothing of them. */
  capture?: boolean;
  /** Cancels the request, which then rejects with `Cancelled` unless it finished first. */
  signal?: AbortSignal;
  /** `ref` gives proxies of lists and maps too; `repr` gives the display text, and `display` a `Bundle` or null. */
  result?: 'value' | 'ref' | 'repr' | 'display' | 'none';
  /** With false, a promise or coroutine comes back as a proxy. */
  wait?: boolean;
  /** A call holds up no other request of its workspace, and waits for none. */
  concurrent?: boolean;
  /** In a cluster, `get` sees every write that any node has acknowledged. */
  fresh?: boolean;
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

/** Under the option `capture`, a declared function's result comes with its output. */
export interface CapturedCalls {
  call<At extends keyof Functions>(where: At, ...args: ArgumentsAt<At>): Promise<Captured<ResultAt<At>>>;
}

export interface Methods {
  /** The same client with other options. */
  options(options: Options & { capture: true }): CapturedCalls & this;
  options(options: Options): this;
  /** Runs code at a language's top level, and gives its last expression. */
  evaluate<T = any>(language: string, code: string, options?: EvaluateOptions): Promise<T>;
  /** A proxy of a library. */
  require<T = any>(language: string, name: string): Promise<T>;
  /** Parses code, and runs none of it. */
  check(language: string, code: string): Promise<{ status: 'complete' | 'incomplete' | 'invalid' }>;
  /** What is at a place. Nothing is called. */
  describe(where: Where): Promise<Description>;
  /** Calls a function, or instantiates a class. */
  call<At extends keyof Functions>(where: At, ...args: ArgumentsAt<At>): Promise<ResultAt<At>>;
  call<T = any, At extends Where = Where>(where: At, ...args: ArgumentsAt<At>): Promise<T>;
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
  /** The detached jobs that the daemon keeps. */
  jobs(): Promise<{ job: string; workspace: string; state: string; method: string; elapsed_ms: number }[]>;
  /** What is in a folder of the workspace. Default: its working folder. */
  listFiles(path?: string): Promise<{ name: string | Uint8Array; kind: string; size: number }[]>;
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
  /** Starts work in a named workspace that outlasts the connection. It has no deadline but `timeoutMs`. */
  readonly detach: {
    evaluate<T = any>(language: string, code: string, options?: EvaluateOptions): Promise<Job<T>>;
    call<At extends Where>(where: At, ...args: ArgumentsAt<At>): Promise<Job<ResultAt<At>>>;
  };
  /** The job with that id, whoever started it. Nothing is sent. */
  job<T = any>(id: string): Job<T>;
  /** A whole file. A relative path starts at the workspace's folder. */
  readFile(path: string): Promise<Uint8Array>;
  /** A file, a part at a time. */
  readParts(path: string): AsyncGenerator<Uint8Array, void>;
  /** Makes or replaces a file, with its folders. */
  writeFile(path: string, data: FileData): Promise<void>;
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

export interface Description {
  kind: string;
  language: string | null;
  type: string;
  name: string | null;
  doc: string | null;
  /** Null where they are unknown, or it is no function. Each `schema`, and `returns`, is a JSON Schema. */
  parameters: { name: string; required: boolean; kind: string; schema: Record<string, any> }[] | null;
  returns: Record<string, any> | null;
  /** Of the registry's root and of a module: the modules or functions that this token may call. */
  members?: string[];
}

export interface Job<T = any> {
  readonly id: string;
  /** Gives its result, or throws its error. These options end the wait, not the job. */
  wait(options?: Pick<Options, 'timeoutMs' | 'signal'>): Promise<T>;
  /** What it has printed: all that is kept, or what came after an earlier answer's `next`. */
  output(since?: number, options?: { wait?: boolean }): Promise<JobOutput>;
  /** Stops it, and tells whether it had yet to end. */
  cancel(): Promise<boolean>;
}

export interface JobOutput {
  /** A display has its bundle as `data`. */
  chunks: { stream: 'stdout' | 'stderr'; text: string; data?: Bundle }[];
  next: number;
  /** The bytes after `since` that are no longer kept, if any. */
  dropped?: number;
  /** With `wait`, which waits for more output or the end: whether these were the last chunks. */
  done?: boolean;
}

/** Text is written as UTF-8. A `Blob` and Node's readable streams fit. */
export type FileData =
  | string
  | ArrayBuffer
  | ArrayBufferView
  | Blob
  | Iterable<string | Uint8Array>
  | AsyncIterable<string | Uint8Array>;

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
  /** With `next`, what timers and threads print goes to the request that runs then, or else to the next. */
  late_output?: 'log' | 'next';
  /** In a cluster, the node that is to run it. Default: the least loaded. */
  node?: string;
}

/** A view of a client whose requests go to an isolated workspace. */
export interface Workspace extends Client {
  readonly name: string;
  readonly pid: number;
  /** In a cluster, the node that runs it. */
  readonly node: string | undefined;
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
export class StoreUnavailable extends KoineError {
  /** The same, where the daemon tells it in `data`. */
  readonly mayHaveHappened: boolean | undefined;
}
export class InvalidRequest extends KoineError {}
/** The request was not sent, so it is safe to try again. */
export class ConnectionFailed extends KoineError {}
/** The connection ended after the request was sent. It may have run, and it is not sent again. */
export class ConnectionLost extends KoineError {}
