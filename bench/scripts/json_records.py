# Prints the seconds to write the records as JSON bytes, and to read them back.
import json
from time import perf_counter

records = [{"id": n, "name": f"user {n}", "score": n + 0.5, "active": n % 2 == 0} for n in range(100_000)]
start = perf_counter()
encoded = json.dumps(records).encode()
written = perf_counter()
json.loads(encoded)
print(written - start, perf_counter() - written)
