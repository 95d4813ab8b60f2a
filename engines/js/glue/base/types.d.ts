/** An object that owns C++ state. */
export interface Holder {}

/** The async context of an Activity. */
export interface Activity extends Holder {}

export type Access = 'member' | 'item' | 'either';

export interface Parameter {
  name: string;
  required: boolean;
  kind: 'positional' | 'either' | 'rest' | 'keyword' | 'keyword_rest' | 'block';
}

/** As `Operator::signature` gives it. */
export interface Signature {
  name: string;
  doc: string | null;
  parameters: Parameter[] | null;
}

/** Where a function may find nothing, it gives `missing`. A `handler` is that of a proxy of a foreign object. */
export interface Native {
  missing: symbol;
  paths: string[];
  /** As in `Host`. */
  isPrivate: boolean;
  isForkable: boolean;
  requireInternal(id: string): any;
  Holder: new () => Holder;
  Activity: new () => Activity;
  knowsJobQueue(): boolean;
  knowsStackGuard(): boolean;
  findCollector(): boolean;
  knowsRandomState(): boolean;
  /** Seeds `Math.random` in the context that made `object`: now, and in each child of a template. */
  seedContext(object: object): void;
  startTracingAgent(): true;
  isLoopAlive(): boolean;
  /** The loop holds back during the calls abroad that `action` makes, of which the script cannot know. */
  aside<T>(action: () => T): T;
  outliveExit(outlives: boolean): void;
  finishLoop(): number | undefined;

  currentActivity(): Activity | undefined;
  isStopped(activity: Activity): boolean;
  workspaceOf(activity: Activity): number;
  /** Has `sweep` called once its Activity has been stopped. */
  sweepWhenStopped(activity: Activity): void;
  /** Makes a new Activity of the linked workspace current. */
  beginActivity(link: Holder): Activity;

  compile(code: string, filename: string, referrer: symbol): any;
  /** Differs between all the entries into JavaScript that are under way, on any thread. */
  currentEntry(): number;
  findName(link: Holder, name: string): any;
  /** What `findName` would give for as long as the edition lasts, or `missing` where that is not known. */
  recallName(link: Holder, name: string): any;
  editionOfNames: Readonly<Uint32Array>;
  forgetDefinitions(link: Holder): void;
  workspaceApi(link: Holder): any;
  libraryApi(): any;
  registry(): any;

  hasReadMethod: Uint32Array;
  handlerOf(value: unknown): any;
  call(handler: Holder, ...args: unknown[]): any;
  construct(handler: Holder, ...args: unknown[]): any;
  /** Of a class that `derive` gave. `this` is called with the owner's half of the instance. */
  constructHalf(this: Function, handler: Holder, ...args: unknown[]): any;
  /** Makes `half`, a Proxy whose handler is a new Holder, the proxy of the handler's object. */
  adopt(handler: Holder, half: object): void;
  /** Remembers one object, weakly, for `lastSpelt`. */
  noteSpelt(handler: Holder): void;
  lastSpelt(): unknown;
  get(handler: Holder, key: unknown): any;
  /** As `get`, where a negative index counts from the end. */
  item(handler: Holder, key: unknown): any;
  set(handler: Holder, key: unknown, value: unknown): void;
  setItem(handler: Holder, key: unknown, value: unknown): void;
  has(handler: Holder, key: unknown): boolean;
  remove(handler: Holder, key: unknown): boolean;
  keys(handler: Holder): unknown[];
  dataKeys(handler: Holder): unknown[];
  members(handler: Holder): string[];
  size(handler: Holder): number;
  contents(handler: Holder): any;
  splice(handler: Holder, start: number, count: number, items: unknown[]): any[];
  portion(handler: Holder, start: number, count: number): any[];
  /** Gives the new length. */
  insert(handler: Holder, start: number, items: unknown[]): number;
  /** Stores what `edit` makes of a list's items as one edit. It is called again if another thread came between. */
  revise(handler: Holder, edit: (items: any[]) => void): void;
  clear(handler: Holder): void;
  operate(handler: Holder, operator: string, operand?: unknown): any;
  display(handler: Holder): string;
  iterate(handler: Holder): any;
  iterateAsync(handler: Holder): any;
  next(handler: Holder): any;
  close(handler: Holder): void;
  share(handler: Holder, wasViewed: boolean): [memory: ArrayBuffer, format: string, itemSize: number];
  whenSettled(handler: Holder, resolvers: PromiseWithResolvers<unknown>): void;

  mark(role: 'ref' | 'keywords' | 'block', value: unknown): Holder;
  /** A literal after a trip through a copy, or `missing` where its hidden class does not tell its members. */
  copyByLayout(object: object): unknown;
  /** The name of its script, and the index of its line there. */
  placeOf(value: Function): [name: string | undefined, line: number];
  deliver(listener: Holder, fulfilled: boolean, result: unknown): void;

  intercept(
    object: object,
    key: string,
    enumerable: boolean,
    slot: { value: unknown; assign(value: unknown): void },
  ): void;
  announce(object: object, key: string, write: () => void): void;

  /** Runs a timer or a tick, unless its Activity has been stopped, and says which. */
  guard(callback: Function, receiver: unknown, isTimer: boolean, ...args: unknown[]): boolean;
  /** Runs a short task on a thread that is always the same. */
  onOneThread(task: () => void): void;
  checkRunning(isScript: boolean): void;
  exit(status: number): never;
  /** Ends the script as a full heap does. */
  overflowHeap(): never;
  write(descriptor: 1 | 2, chunk: string | Uint8Array): void;
  /** Gives a promise of what to show instead, if the value is not ready. */
  show(value: unknown): Promise<unknown> | undefined;
  takesInput(activity: Activity): boolean;
  /** These two ask the current Activity for a line, with its line end, and give null at the end. */
  readLine(): Buffer | null;
  nextLine(prompt: string): PromiseLike<Buffer | null>;
  reportUncaught(thrown: unknown): void;
}
