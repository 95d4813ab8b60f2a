"""What clients did to a cluster's list and counter, and whether the final state explains it."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

type Outcome = Literal["done", "refused", "unknown"]


@dataclass(frozen=True)
class Write:
    """It appends its mark to the list. One that `claims` a number also tests for it in the counter, and adds one."""

    mark: str
    began: float
    ended: float
    outcome: Outcome
    claims: int | None = None


@dataclass(frozen=True)
class FreshRead:
    began: float
    last_mark: str


@dataclass
class History:
    writes: list[Write] = field(default_factory=list)
    reads: list[FreshRead] = field(default_factory=list)

    def flaws(self, marks: list[str], counter: int) -> list[str]:
        by_mark = {write.mark: write for write in self.writes}
        if strangers := [mark for mark in marks if mark not in by_mark]:
            return [f"nobody wrote {strangers}"]
        found = [f"{mark} was applied {times} times" for mark, times in Counter(marks).items() if times > 1]
        position = {mark: at for at, mark in enumerate(marks)}
        for write in self.writes:
            if write.outcome == "done" and write.mark not in position:
                found.append(f"{write.mark} was acknowledged, and is lost")
            if write.outcome == "refused" and write.mark in position:
                found.append(f"{write.mark} was refused, and is applied")

        applied = [by_mark[mark] for mark in marks]
        latest_beginning = float("-inf")
        for write in applied:
            if write.outcome == "done" and write.ended < latest_beginning:
                found.append(f"{write.mark} stands behind a write that began after it was acknowledged")
            latest_beginning = max(latest_beginning, write.began)

        if [write.claims for write in applied if write.claims is not None] != list(range(counter)):
            found.append(f"the applied claims are not each number below {counter}, once and in order")
        return found + self._stale_reads(applied, position)

    def _stale_reads(self, applied: list[Write], position: dict[str, int]) -> list[str]:
        first_acknowledged_from = [float("inf")] * (len(applied) + 1)
        for at in reversed(range(len(applied))):
            own = applied[at].ended if applied[at].outcome == "done" else float("inf")
            first_acknowledged_from[at] = min(own, first_acknowledged_from[at + 1])
        # A write that was never acknowledged may be seen, and then be lost with its primary.
        return [
            f"a fresh read saw {read.last_mark}, though a later write had been acknowledged"
            for read in self.reads
            if read.last_mark in position and first_acknowledged_from[position[read.last_mark] + 1] < read.began
        ]
