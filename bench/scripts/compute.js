// Prints its own seconds. It leans on top-level names, which a workspace keeps in its own way.
const start = performance.now();
function fibonacci(n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
const limit = 20_000_000;
const composite = new Uint8Array(limit);
let primes = 0;
for (let n = 2; n < limit; n++) {
  if (composite[n]) continue;
  primes++;
  for (let multiple = n * n; multiple < limit; multiple += n) composite[multiple] = 1;
}
if (fibonacci(36) !== 14930352 || primes !== 1270607) throw new Error('wrong answer');
console.log((performance.now() - start) / 1000);
