"""Keeps each job's usual duration and health on the board."""

import collections
import itertools
import statistics
import typing

import koine

_recent: dict[str, collections.deque[tuple[bool, float]]] = {}


def _health(results: list[bool]) -> str:
    if sum(earlier != later for earlier, later in itertools.pairwise(results)) >= 2:
        return "flaky"
    return "healthy" if results[-1] else "broken"


def _record(build: dict[str, typing.Any], _event: str) -> None:
    runs = _recent.setdefault(build["name"], collections.deque(maxlen=10))
    runs.append((build["state"] == "passed", build["seconds"]))
    koine.shared.board.trends[build["name"]] = {
        "usual_seconds": statistics.median(seconds for _, seconds in runs),
        "health": _health([passed for passed, _ in runs]),
    }


def on_start() -> None:
    koine.on("build.done", _record)
