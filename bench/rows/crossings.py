"""Work inside the daemon. The scripts time themselves, so the socket does not count."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import permutations
from typing import Any, NamedTuple

from servers import BUILD, ENDINGS, LANGUAGES, PEERS, SCRIPTS, Client, Server, koined, output_of
from table import Row, Target, at_most, beside, in_turns, median_turn

INTERPRETERS = {"js": ["node"], "python": ["python"], "ruby": ["ruby", "--yjit"]}
OTHER_USES = ["A method call", "A property read", "A call with a string and a small map"]


class Bare(NamedTuple):
    """A runtime's own costs, as bench/locks/ prints them."""

    lock: float
    way_out: float
    map_out: float
    way_in: float
    map_in: float


def _seconds(client: Client, language: str, function: str, *arguments: object) -> float:
    return float(client.ask("call", language=language, path=function, args=arguments))


def _stock(language: str, script: str) -> str:
    return output_of(*INTERPRETERS[language], SCRIPTS / f"{script}.{ENDINGS[language]}")


def _uses(client: Client, caller: str, callee: str) -> list[Callable[[], float]]:
    """The timers of a call through a reference, one by bare name, and then each of `OTHER_USES`."""
    add, weigh = (client.ask("get", language=callee, path=name) for name in (f"{callee}_add", "weigh"))
    adder = client.ask("call", language=callee, path="make_adder")
    loops: list[tuple[Any, ...]] = [
        ("time_calls", add),
        (f"time_{callee}_name",),
        ("time_methods", adder),
        ("time_reads", adder),
        ("time_maps", weigh),
    ]
    return [partial(_seconds, client, caller, *loop, 30_000) for loop in loops]


def _bare(language: str) -> Bare:
    return Bare(*map(float, output_of(BUILD / f"bench/{language}_lock").split()))


def _row(work: str, ours: Iterable[float], peer_name: str, theirs: Iterable[float], target: Target | None) -> Row:
    koine, peer = median_turn(ours, theirs)
    return Row(work, koine, peer_name, peer, target)


def _floor(bare: Sequence[tuple[Bare, Bare]]) -> list[float]:
    return [caller.way_out + callee.way_in for caller, callee in bare]


def _pair_rows(pair: str, times: Sequence[Sequence[float]], bare: Sequence[tuple[Bare, Bare]]) -> Iterator[Row]:
    call, named_call, *others = times
    floor = _floor(bare)
    yield _row(f"A call, {pair}", call, "the two locks", (caller.lock + callee.lock for caller, callee in bare), None)
    yield _row(f"A call, {pair}", call, "the runtimes alone", floor, None)
    yield _row(f"A call by bare name, {pair}", named_call, "the runtimes alone", floor, None)
    for use, seconds in zip(OTHER_USES, others, strict=True):
        yield _row(f"{use}, {pair}", seconds, "a call", call, at_most(3))
    map_floor = (caller.map_out + callee.map_in for caller, callee in bare)
    yield _row(f"{OTHER_USES[-1]}, {pair}", others[-1], "the runtimes alone", map_floor, None)


def calls() -> Iterator[Row]:
    pythonia = float(output_of("node", SCRIPTS / "pythonia.js", PEERS))
    by_reference, by_name, floors = [], [], []
    with koined() as daemon:
        client = daemon.connect()
        client.load_scripts("crossing")
        for caller, callee in permutations(LANGUAGES, 2):
            sides: list[Callable[[], Any]] = [
                lambda: float(_stock("python", "plain_call")),
                *_uses(client, caller, callee),
                partial(_bare, caller),
                partial(_bare, callee),
            ]
            plain, *times, callers, callees = in_turns(*sides, rounds=21)
            bare = list(zip(callers, callees, strict=True))
            yield from _pair_rows(f"{caller} to {callee}", times, bare)
            floors.append(median_turn(_floor(bare), plain))
            by_reference.append(median_turn(times[0], plain))
            by_name.append(median_turn(times[1], plain))
    slowest = {"calls": by_reference, "by bare name": by_name, "with the runtimes alone": floors}
    for work, turns in slowest.items():
        ours, theirs = max(turns, key=lambda turn: turn[0] / turn[1])
        yield Row(
            f"The slowest of the six {work}", ours, "a call in Python", theirs, None if turns is floors else at_most(10)
        )
    yield Row("A call, js to python", by_reference[0][0], "pythonia", pythonia, None, as_speedup=True)


def compute() -> Iterator[Row]:
    def in_workspace(daemon: Server, language: str) -> float:
        code = (SCRIPTS / f"compute.{ENDINGS[language]}").read_text()
        return float(daemon.connect().run(language, code, output="capture")["stdout"])

    def on_stock(language: str) -> float:
        return float(_stock(language, "compute"))

    with koined() as daemon:
        for language in LANGUAGES:
            ours, theirs = beside(partial(in_workspace, daemon, language), partial(on_stock, language), rounds=11)
            yield Row(
                f"Compute-bound script, {language}",
                ours,
                f"`{' '.join(INTERPRETERS[language])}`",
                theirs,
                at_most(1.15),
            )


def arrays() -> Iterator[Row]:
    with koined() as daemon:
        client = daemon.connect()
        client.load_scripts("crossing")
        for work, language in (("JavaScript to numpy", "python"), ("numpy to JavaScript", "js")):
            large, small = beside(
                *(partial(_seconds, client, language, "time_sharing", size) for size in (64 << 20, 1024))
            )
            yield Row(f"A 64 MiB array, {work}", large, "1 KiB", small, at_most(1.5))


def records() -> Iterator[Row]:
    def out_and_in(sender: str, receiver: str) -> float:
        return float(_stock(sender, "json_records").split()[0]) + float(_stock(receiver, "json_records").split()[1])

    with koined() as daemon:
        client = daemon.connect()
        client.load_scripts("crossing")
        for sender, receiver in permutations(LANGUAGES, 2):
            count = client.ask("get", language=receiver, path="count_records")
            ours, theirs = beside(
                partial(_seconds, client, sender, "time_records", count), partial(out_and_in, sender, receiver)
            )
            yield Row(f"100,000 records, {sender} to {receiver}", ours, "JSON out and in", theirs, at_most(0.8))
