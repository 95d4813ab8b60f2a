// Each time_ function gives seconds.
/* global python_add, ruby_add */
function js_add(a, b) { return a + b; }

function weigh(name, options) { return name.length + options.size; }

class Adder {
  step = 1;
  add(a, b) { return a + b; }
}

function make_adder() { return new Adder(); }

function per_step(count, loop) {
  const start = performance.now();
  if (loop(0) !== count) throw new Error('wrong total');
  return (performance.now() - start) / 1000 / count;
}

function time_calls(add, count) {
  return per_step(count, (total) => { for (let n = 0; n < count; n++) total = add(total, 1); return total; });
}

function time_python_name(count) {
  return per_step(count, (total) => { for (let n = 0; n < count; n++) total = python_add(total, 1); return total; });
}

function time_ruby_name(count) {
  return per_step(count, (total) => { for (let n = 0; n < count; n++) total = ruby_add(total, 1); return total; });
}

function time_methods(adder, count) {
  return per_step(count, (total) => { for (let n = 0; n < count; n++) total = adder.add(total, 1); return total; });
}

function time_reads(adder, count) {
  return per_step(count, (total) => { for (let n = 0; n < count; n++) total += adder.step; return total; });
}

function time_maps(foreignWeigh, count) {
  return per_step(count, (total) => {
    for (let n = 0; n < count; n++) total += foreignWeigh('apple', { size: n, unit: 'kg', ripe: true }) - n - 4;
    return total;
  });
}

function make_array(bytes) { return new Float64Array(bytes / 8); }

function time_sharing(bytes) {
  const array = koine.python.make_array(bytes);
  // Making a large array sets a collection off, which is no part of sharing it.
  koine.collect();
  const start = performance.now();
  for (let n = 0; n < 2000; n++) koine.view(array)[0] = n;
  const taken = performance.now() - start;
  if (array.item(0) !== 1999) throw new Error('the memory is not shared');
  return taken / 1000 / 2000;
}

function count_records(records) { return records.length; }

function time_records(count) {
  const records = Array.from({ length: 100000 }, (_, id) => ({ id, name: `user ${id}`, score: id + 0.5, active: id % 2 === 0 }));
  const start = performance.now();
  if (count(records) !== records.length) throw new Error('wrong count');
  return (performance.now() - start) / 1000;
}
