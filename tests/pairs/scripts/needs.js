// JavaScript's part of library_needs.cpp. A reader that lacks "using X" has no way to use another's X.
function lacks() {
  return ['nanoseconds', 'whole floats', 'tuples', 'symbols', 'dates', 'enums', 'exact numbers', 'using exact numbers', 'files',
    'operators', 'managers'];
}

// As the owner.
function is_undefined(value) { return value === undefined; }
function make_path() { return new URL('file:///dev/null'); }
function find_year(text) { return /(?<year>\d{4})/.exec(text); }
function doubled(number) { return 2 * number; }
function area(width, height) { return width * height; }
function* tally() {
  let total = 0;
  try { for (;;) total += yield total; } catch { yield 'stopped'; }
}
function make_ghost() { return new Proxy(new (class {})(), { get: (_, name) => (name === 'em' ? (text) => `<em>${text}</em>` : undefined), has: (_, name) => name === 'em' }); }
function make_channel() { return { display: () => 'a channel', send: (text) => `sent ${text}` }; }
function make_numbers() { return koine.ref([10, 20, 30, 40, 50]); }
class Greeter {
  constructor(who) { this.who = who; }
  greet() { return `Hello, ${this.title()}!`; }
  title() { return this.who; }
}
function is_greeter(value) { return value instanceof Greeter; }
class CodedError extends Error {}
class OtherError extends Error {}
function fail_with_code(status) { throw Object.assign(new (class extends CodedError {})('no'), { status }); }

// As the reader.
function use_instant(make) { const when = make(); return [when instanceof Date, when]; }
function write_float(check) { return check(koine.float(1), { at: [koine.float(2)] }); }
function write_tuple(check) { return [check(koine.tuple([1])), check([1])]; }
function write_symbol(check) { return [check(koine.symbol('a')), check('a')]; }
function encode(make) { return JSON.stringify([make()]); }
function use_path(make) { return require('node:fs').existsSync(String(make())); }
async function read_rows(make) {
  const lines = require('node:readline').createInterface({ input: koine.stream(make('tea,3\nthé,4\n')) });
  return Array.fromAsync(lines, (line) => line.split(','));
}
async function write_row(make, text_in) {
  const file = make('');
  await require('node:stream/promises').pipeline(['thé,4\n'], koine.stream(file));
  return text_in(file);
}
function map_with_surplus(fn) { return [1, 2].map(fn); }
function describe(fn) { return [fn.name, fn.length]; }
function read_method_twice(Class) { const one = new Class('a'); return [one.greet === one.greet, one.greet === new Class('a').greet]; }
function drive(make) {
  const sums = make();
  return [sums.next(), sums.next(5), sums.next(2), sums.throw(new Error('enough'))].map((step) => step.value);
}
function use_ghost(make) { return make().em('now'); }
function use_own_members(make) { const channel = make(); return [channel.display(), channel.send('hello')]; }
function subscript(make) {
  const numbers = make(), stepped = koine.item(numbers, koine.slice(1, null, 2));
  koine.setItem(numbers, koine.slice(1, 3), [1]);
  return [stepped, numbers, koine.item(numbers, -1)];
}
function use_grid(make) { return [koine.item(make(), 1, 2), koine.op(make(), '>', 4)]; }
function manage(make, steps_of) {
  const [good, bad] = [make(), make()];
  koine.with(good, (cursor) => good.note(cursor));
  try { koine.with(bad, () => { throw new Error('no'); }); } catch { return [steps_of(good), steps_of(bad)]; }
}
function subclass(Base, is_base) {
  class Loud extends Base { title() { return super.title().toUpperCase(); } }
  const loud = new Loud('Ada');
  return [loud.greet(), loud instanceof Loud, loud instanceof Base, is_base(loud)];
}
function catch_by_class(fail, Own, Other) {
  try { fail(7); } catch (error) { return [error instanceof Own, error instanceof Other, error instanceof koine.ForeignError, error.status]; }
}
