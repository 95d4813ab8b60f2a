# Each time_ function gives seconds.
from collections.abc import Callable
from time import perf_counter

import koine
import numpy


def add(a: int, b: int) -> int:
    return a + b


def time_calls(foreign_add: Callable[[int, int], int], count: int) -> float:
    start = perf_counter()
    total = 0
    for _ in range(count):
        total = foreign_add(total, 1)
    assert total == count
    return (perf_counter() - start) / count


def make_array(size: int) -> object:
    return numpy.zeros(size // 8)


def time_sharing(size: int) -> float:
    array = koine.js.make_array(size)
    # Making a large array sets a collection off, which is no part of sharing it.
    koine.collect()
    start = perf_counter()
    for n in range(2000):
        numpy.asarray(array)[0] = n
    taken = perf_counter() - start
    assert array[0] == 1999
    return taken / 2000


def count_records(records: list[object]) -> int:
    return len(records)


def time_records(count: Callable[[object], int]) -> float:
    records = [{"id": n, "name": f"user {n}", "score": n + 0.5, "active": n % 2 == 0} for n in range(100_000)]
    start = perf_counter()
    assert count(records) == len(records)
    return perf_counter() - start
