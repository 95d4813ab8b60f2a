// Does what the scenarios ask with the JavaScript client, through the entry that its argument names.
// support/driver.py describes the lines that it reads and writes.
import { readFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { inspect } from 'node:util';

const koine = await import(process.argv[2]);
const held = new Map();
const heard = [];
let lastNumber = 0;

const cycle = [];
cycle.push(cycle);
const locals = {
  double: (x) => x * 2,
  identity: (x) => x,
  first: (x) => x,
  raw: () => new Uint8Array([255]),
  apply: (callback, x) => callback(x),
  record: (...values) => void heard.push(values),
  fail() {
    throw new RangeError('no good');
  },
  cycle,
  instance: new WeakMap(),
};

const builders = {
  int: (digits) => (Number.isSafeInteger(Number(digits)) ? Number(digits) : BigInt(digits)),
  float: (text) => Number(text.replace('inf', 'Infinity')),
  bytes: (hex) => Buffer.from(hex, 'hex'),
  time: (ms) => new Date(ms),
  list: (items) => items.map(build),
  map(pairs) {
    const entries = pairs.map((pair) => pair.map(build));
    return entries.every(([key]) => typeof key === 'string') ? Object.fromEntries(entries) : new Map(entries);
  },
  held: (number) => held.get(number),
  local: (name) => locals[name],
};
const build = (note) => (Array.isArray(note) ? builders[note[0]](note[1]) : note);

function describe(value) {
  if (value === undefined || value === null || typeof value === 'boolean' || typeof value === 'string') return value ?? null;
  if (Object.is(value, -0)) return ['float', '-0.0'];
  if (typeof value === 'bigint' || Number.isSafeInteger(value)) return ['int', String(value)];
  if (typeof value === 'number') return ['float', String(value)];
  if (value instanceof Uint8Array) return ['bytes', Buffer.from(value).toString('hex')];
  if (value instanceof Date) return ['time', value.getTime()];
  if (Array.isArray(value)) return ['list', value.map(describe)];
  if (value instanceof Map) return ['map', [...value].map((pair) => pair.map(describe))];
  if (Object.getPrototypeOf(value) === Object.prototype) return describe(new Map(Object.entries(value)));
  held.set(++lastNumber, value);
  return ['held', lastNumber];
}

const camelCase = (name) => name.replace(/_(.)/g, (_, letter) => letter.toUpperCase());

function optionsOf({ timeout, heartbeat, tls, ...rest }) {
  const [timeoutMs, heartbeatMs] = [timeout, heartbeat].map((seconds) => seconds && seconds * 1000);
  const renamed = { timeoutMs, heartbeatMs, tls: tls && { ca: readFileSync(tls) } };
  const given = Object.entries({ ...rest, ...renamed }).filter(([, value]) => value !== undefined);
  return Object.fromEntries(given.map(([name, value]) => [camelCase(name), value]));
}

class Started extends AbortController {
  constructor(client, language, code) {
    super();
    this.result = client.evaluate(language, code, { signal: this.signal });
    this.result.catch(() => {});
  }
}

const verbs = {
  connect: (address, options) => koine.connect(address ?? undefined, optionsOf(options)),
  options: (client, options) => client.options(optionsOf(options)),
  method: (client, name, values) => client[camelCase(name)](...values),
  detach: (client, name, values) => client.detach[name](...values),
  wait_for_job: (job, seconds) => job.wait({ timeoutMs: seconds * 1000 }),
  request: (client, method, params) => client.request(method, params),
  evaluate: (client, language, code, bindings, filename) => client.evaluate(language, code, { bindings, filename }),
  at: koine.at,
  read: (proxy, key) => proxy[key],
  write: (client, proxy, key, value) => client.set(proxy[key], value),
  invoke: (proxy, key, values, named) => proxy[key](...values, ...(Object.keys(named).length ? [koine.keywords(named)] : [])),
  invoke_with_block: (proxy, key, body) => proxy[key](koine.block(body)),
  apply: (proxy, values) => proxy(...values),
  instantiate: (proxy, key, values) => new proxy[key](...values),
  async take(proxy, count) {
    const items = [];
    for await (const item of proxy) if (items.push(item) === count) break;
    return items;
  },
  start: (...values) => new Started(...values),
  cancel: (started) => started.abort(),
  finish: (started) => started.result,
  live: (subscription) => subscription.live,
  value: (mirror) => mirror.value,
  heard: () => heard.splice(0),
  drop: (number) => held.delete(number),
  collect: () => globalThis.gc(),
  batch: (client, calls) =>
    client.batch((batch) => {
      const members = [];
      for (const [name, ...given] of calls) {
        const values = given.map((value) => (value?.member === undefined ? value : members[value.member]));
        members.push(name === 'at' ? koine.at(...values) : batch[name](...values));
      }
    }),
};

async function perform([verb, ...notes]) {
  try {
    return { value: describe(await verbs[verb](...notes.map(build))) };
  } catch (error) {
    const { name, message, code = null, data = null, frames = [] } = error;
    return { error: { class: name, message, code, data, frames, trace: inspect(error) } };
  }
}

for await (const line of createInterface({ input: process.stdin })) console.log(JSON.stringify(await perform(JSON.parse(line))));
