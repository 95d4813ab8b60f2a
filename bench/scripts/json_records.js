// Prints the seconds to write the records as JSON bytes, and to read them back.
const records = Array.from({ length: 100000 }, (_, id) => ({ id, name: `user ${id}`, score: id + 0.5, active: id % 2 === 0 }));
const start = performance.now();
const bytes = Buffer.from(JSON.stringify(records));
const written = performance.now();
JSON.parse(bytes.toString());
console.log((written - start) / 1000, (performance.now() - written) / 1000);
