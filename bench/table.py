"""The benchmark's findings, as a Markdown table."""

import statistics
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

HEADER = "| Work | Koine | Beside | Ratio | Target |\n| --- | --- | --- | --- | --- |"


@dataclass(frozen=True)
class Target:
    bound: float
    is_ceiling: bool

    def judge(self, ratio: float) -> str:
        met = ratio <= self.bound if self.is_ceiling else ratio >= self.bound
        return f"{'≤' if self.is_ceiling else '≥'} {self.bound:g}{'' if met else ' **missed**'}"


def at_most(bound: float) -> Target:
    return Target(bound, is_ceiling=True)


def at_least(bound: float) -> Target:
    return Target(bound, is_ceiling=False)


def _scaled(amount: float, units: Sequence[tuple[float, str]]) -> str:
    size, unit = next((step for step in units if abs(amount) >= step[0]), units[-1])
    return f"{float(f'{amount / size:.3g}'):g}{unit}"


def duration(seconds: float) -> str:
    return _scaled(seconds, [(1, " s"), (1e-3, " ms"), (1e-6, " µs")])


def memory(size: float) -> str:
    return _scaled(size, [(2**20, " MiB"), (2**10, " KiB")])


def rate(per_second: float) -> str:
    return _scaled(per_second, [(1e6, "M/s"), (1e3, "k/s")])


@dataclass(frozen=True)
class Row:
    work: str
    koine: float
    peer_name: str
    peer: float
    target: Target | None
    unit: Callable[[float], str] = duration
    #: The ratio says how many times faster Koine is, not how many times as long it takes.
    as_speedup: bool = False

    def __str__(self) -> str:
        ratio = self.peer / self.koine if self.as_speedup else self.koine / self.peer
        cells = [
            self.work,
            self.unit(self.koine),
            f"{self.peer_name} {self.unit(self.peer)}",
            f"{float(f'{ratio:.3g}'):g}{'× faster' if self.as_speedup else ''}",
            self.target.judge(ratio) if self.target else "",
        ]
        return f"| {' | '.join(cells)} |"


def in_turns[Result](*sides: Callable[[], Result], rounds: int = 5) -> list[list[Result]]:
    """Each side's results. The sides take turns, so that a busy moment costs them alike."""
    results = [[side() for side in sides] for _ in range(rounds)]
    return [list(column) for column in zip(*results, strict=True)]


def median_of(measure: Callable[[], float], rounds: int = 5) -> float:
    return statistics.median(measure() for _ in range(rounds))


def median_turn(ours: Iterable[float], theirs: Iterable[float]) -> tuple[float, float]:
    """The two figures of the turn whose ratio is the median. The machine's speed changes from one turn to the next."""
    turns = sorted(zip(ours, theirs, strict=True), key=lambda turn: turn[0] / turn[1])
    return turns[len(turns) // 2]


def beside(ours: Callable[[], float], theirs: Callable[[], float], *, rounds: int = 5) -> tuple[float, float]:
    return median_turn(*in_turns(ours, theirs, rounds=rounds))


def column_medians(results: Sequence[Sequence[float]]) -> list[float]:
    return [statistics.median(column) for column in zip(*results, strict=True)]
