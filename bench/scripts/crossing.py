# Each time_ function gives seconds.
from collections.abc import Callable
from time import perf_counter
from typing import Any

import koine
import numpy

# The other languages define these.
js_add: Callable[[int, int], int]
ruby_add: Callable[[int, int], int]


def python_add(a: int, b: int) -> int:
    return a + b


def weigh(name: str, options: dict[str, int]) -> int:
    return len(name) + options["size"]


class Adder:
    def __init__(self) -> None:
        self.step = 1

    def add(self, a: int, b: int) -> int:
        return a + b


def make_adder() -> Adder:
    return Adder()


def per_step(start: float, total: int, count: int) -> float:
    assert total == count
    return (perf_counter() - start) / count


def time_calls(add: Callable[[int, int], int], count: int) -> float:
    start, total = perf_counter(), 0
    for _ in range(count):
        total = add(total, 1)
    return per_step(start, total, count)


def time_js_name(count: int) -> float:
    start, total = perf_counter(), 0
    for _ in range(count):
        total = js_add(total, 1)  # noqa: F821
    return per_step(start, total, count)


def time_ruby_name(count: int) -> float:
    start, total = perf_counter(), 0
    for _ in range(count):
        total = ruby_add(total, 1)  # noqa: F821
    return per_step(start, total, count)


def time_methods(adder: Any, count: int) -> float:
    start, total = perf_counter(), 0
    for _ in range(count):
        total = adder.add(total, 1)
    return per_step(start, total, count)


def time_reads(adder: Any, count: int) -> float:
    start, total = perf_counter(), 0
    for _ in range(count):
        total += adder.step
    return per_step(start, total, count)


def time_maps(foreign_weigh: Callable[[str, object], int], count: int) -> float:
    start, total = perf_counter(), 0
    for n in range(count):
        total += foreign_weigh("apple", {"size": n, "unit": "kg", "ripe": True}) - n - 4
    return per_step(start, total, count)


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
