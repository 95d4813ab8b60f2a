"""Work inside the daemon. The scripts time themselves, so the socket does not count."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import batched, permutations
from typing import Any, NamedTuple

from servers import BUILD, ENDINGS, LANGUAGES, PEERS, SCRIPTS, Client, Server, koined, output_of
from table import Row, at_most, medians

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


def calls() -> Iterator[Row]:
    pythonia = float(output_of("node", SCRIPTS / "pythonia.js", PEERS))
    bare = {language: Bare(*map(float, output_of(BUILD / f"bench/{language}_lock").split())) for language in LANGUAGES}
    pairs = list(permutations(LANGUAGES, 2))
    with koined() as daemon:
        client = daemon.connect()
        client.load_scripts("crossing")
        uses = [use for pair in pairs for use in _uses(client, *pair)]
        # All take turns, or the slowest pair would be the one that met the machine's slowest moment.
        plain, *times = medians(lambda: float(_stock("python", "plain_call")), *uses, rounds=21)
    by_reference, by_name = [], []
    for (caller, callee), (call, named_call, *others) in zip(
        pairs, batched(times, len(uses) // len(pairs), strict=True), strict=True
    ):
        by_reference.append(call)
        by_name.append(named_call)
        pair, floor = f"{caller} to {callee}", bare[caller].way_out + bare[callee].way_in
        yield Row(f"A call, {pair}", call, "the two locks", bare[caller].lock + bare[callee].lock, None)
        yield Row(f"A call, {pair}", call, "the runtimes alone", floor, None)
        yield Row(f"A call by bare name, {pair}", named_call, "the runtimes alone", floor, None)
        for use, seconds in zip(OTHER_USES, others, strict=True):
            yield Row(f"{use}, {pair}", seconds, "a call", call, at_most(3))
        map_floor = bare[caller].map_out + bare[callee].map_in
        yield Row(f"{OTHER_USES[-1]}, {pair}", others[-1], "the runtimes alone", map_floor, None)
    yield Row("The slowest of the six calls", max(by_reference), "a call in Python", plain, at_most(10))
    yield Row("The slowest of the six by bare name", max(by_name), "a call in Python", plain, at_most(10))
    yield Row("A call, js to python", by_reference[0], "pythonia", pythonia, None, as_speedup=True)


def compute() -> Iterator[Row]:
    def in_workspace(daemon: Server, language: str) -> float:
        code = (SCRIPTS / f"compute.{ENDINGS[language]}").read_text()
        return float(daemon.connect().run(language, code, output="capture")["stdout"])

    def on_stock(language: str) -> float:
        return float(_stock(language, "compute"))

    with koined() as daemon:
        for language in LANGUAGES:
            ours, theirs = medians(partial(in_workspace, daemon, language), partial(on_stock, language), rounds=11)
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
            large, small = medians(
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
            ours, theirs = medians(
                partial(_seconds, client, sender, "time_records", count), partial(out_and_in, sender, receiver)
            )
            yield Row(f"100,000 records, {sender} to {receiver}", ours, "JSON out and in", theirs, at_most(0.8))
