"""Keeps each job's usual duration and health on the board."""

import itertools
import statistics
import typing

import koine

_RUNS_KEPT = 10


def _health(results: list[bool]) -> str:
    if sum(earlier != later for earlier, later in itertools.pairwise(results)) >= 2:
        return "flaky"
    return "healthy" if results[-1] else "broken"


def _record(build: dict[str, typing.Any], _event: str) -> None:
    runs = koine.shared.recent_runs.setdefault(build["name"], [])
    runs.append([build["state"] == "passed", build["seconds"]])
    del runs[:-_RUNS_KEPT]
    koine.shared.board.trends[build["name"]] = {
        "usual_seconds": statistics.median(seconds for _, seconds in runs),
        "health": _health([passed for passed, _ in runs]),
    }


def on_start() -> None:
    koine.shared.setdefault("recent_runs", {})
    koine.on("build.done", _record)
