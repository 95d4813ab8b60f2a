"""Prints the seconds that a loop takes for each call of a function."""

from collections.abc import Callable
from statistics import median
from time import perf_counter


def add(a: int, b: int) -> int:
    return a + b


def time_calls(function: Callable[[int, int], int], count: int) -> float:
    start = perf_counter()
    total = 0
    for _ in range(count):
        total = function(total, 1)
    assert total == count
    return (perf_counter() - start) / count


print(median(time_calls(add, 200_000) for _ in range(7)))
