# Prints its own seconds. It leans on top-level names, which a workspace keeps in its own way.
from time import perf_counter


def fibonacci(n: int) -> int:
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


start = perf_counter()
limit = 1_000_000
composite = bytearray(limit)
primes = 0
for n in range(2, limit):
    if not composite[n]:
        primes += 1
        for multiple in range(n * n, limit, n):
            composite[multiple] = 1
assert (fibonacci(30), primes) == (832040, 78498)
print(perf_counter() - start)
