// Each time_ function gives seconds.
function add(a, b) { return a + b; }

function time_calls(foreignAdd, count) {
  const start = performance.now();
  let total = 0;
  for (let n = 0; n < count; n++) total = foreignAdd(total, 1);
  if (total !== count) throw new Error('wrong total');
  return (performance.now() - start) / 1000 / count;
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
