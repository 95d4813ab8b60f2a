// JavaScript's part of the every-pair suite and the soak. Each language's kit defines the same names.
function lacks() { return ['whole floats', 'threads', 'removal by value']; }

// As the owner.
class Counter {
  constructor(start) { this.count = start; }
  add(step) { return (this.count += step); }
}
class KitError extends Error { name = 'KitError'; }
function identity(value) { return value; }
function apply(fn, value) { return fn(value); }
function make_list() { return koine.ref([3, 1, 2]); }
function make_map() { return koine.ref({ a: 1, b: 2 }); }
function make_counter(start) { return new Counter(start); }
function make_ring() { const part = [1], ring = [part, part]; ring.push(ring); return ring; }
function* naturals() { for (let n = 1; ; n++) yield n; }
function fail_with(message) { throw new KitError(message); }
function later(value) { return new Promise(resolve => setTimeout(resolve, 1, value)); }
function scaled(value, { by }) { return value * by; }
function say(text) { console.log(text); }
function leave(status) { process.exit(status); }
function spin() { for (;;); }

// As the reader.
function relay(route, value) { return route.length ? route[0](route.slice(1), value) : value; }
function use_list(make) {
  const list = make();
  list.push(4);
  list[0] = 9;
  return [list.length, list.pop(), [...list], list.includes(1), list];
}
function use_map(make) {
  const map = make();
  map.c = 3;
  delete map.a;
  return [Object.keys(map), map.b, 'a' in map, map];
}
function use_instance(make) {
  const counter = make(10);
  counter.add(5);
  counter.count += 1;
  return counter.add(0);
}
function use_class(Class) { return new Class(2).add(3); }
function check_ring(make) { const ring = make(); return ring[0] === ring[1] && ring[2] === ring; }
function first_three(make) {
  const items = [];
  for (const item of make()) if (items.push(item) === 3) break;
  return items;
}
function catch_foreign(fail) {
  try { fail('no luck'); } catch (error) { return [error instanceof koine.ForeignError, error.language, error.type, error.message]; }
}
function object_comes_home(foreign_identity) { const own = new Counter(0); return foreign_identity(own) === own; }
function error_comes_home(foreign_apply) {
  const own = new KitError('mine');
  try { foreign_apply(() => { throw own; }, 0); } catch (error) { return error === own; }
}
function proxies_are_identical(make, foreign_identity) { const proxy = make(0); return foreign_identity(proxy) === proxy; }
async function await_later(foreign_later) { return await foreign_later(7); }
function pass_keywords(fn) { return fn(6, koine.kwargs({ by: 7 })); }
function keep_trying(fn) { for (;;) try { fn(); } catch { /* tries again */ } }
function sink(next) { return next(sink) + 1; }

// For the soak to stop.
class Gauge {
  level = 0;
  get stuck() { return spin(); }
}
function make_gauge() { return new Gauge(); }
function make_shared_gauge() { shared.gauge = { level: 0 }; return shared.gauge; }
function read_stuck(make) { return make().stuck; }
function observe_stuck(make) { koine.observe(make(), 'stuck', identity, { initial: true }); }
function keep_writing(make, observer) {
  const gauge = make();
  koine.observe(gauge, 'level', () => { observer(); });
  for (;;) gauge.level += 1;
}
function keep_libraries_busy(make, fn) {
  for (;;) {
    [3, 1, 2].sort((a, b) => fn(a) - fn(b));
    'a b c'.replace(/\w/g, letter => fn(letter));
    JSON.stringify([make(), make()]);
    structuredClone(Array.from(make(), item => fn(item)));
  }
}

// For the soak's concurrent edits.
function share_containers(list, map, queue) {
  [shared[list], shared[map], shared[queue]] = [koine.ref([]), koine.ref({ first: 0 }), koine.ref([])];
}
function copy_shared(name) { return koine.copy(shared[name]); }
function add_items(name, items) {
  const list = shared[name];
  for (const item of items) {
    list[list.unshift(item) % 2 ? 'sort' : 'reverse']();
  }
}
function add_keys(name, keys) { for (const key of keys) shared[name][key] = key; }
function remove_keys(name, keys) { for (const key of keys) delete shared[name][key]; }
function exchange(name, items) { return items.map(item => shared[name].push(item) && shared[name].shift()); }
