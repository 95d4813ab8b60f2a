"""Work inside the daemon. The scripts time themselves, so the socket does not count."""

from collections.abc import Iterator
from functools import partial
from itertools import permutations
from statistics import median

from rows.wire import VALKEY_EVAL
from servers import ENDINGS, LANGUAGES, PEERS, SCRIPTS, Client, Server, koined, output_of, valkey
from table import Row, at_least, at_most, medians

INTERPRETERS = {"js": ["node"], "python": ["python"], "ruby": ["ruby", "--yjit"]}


def _seconds(client: Client, language: str, function: str, *arguments: object) -> float:
    return float(client.ask("call", language=language, path=function, args=arguments))


def _stock(language: str, script: str) -> str:
    return output_of(*INTERPRETERS[language], SCRIPTS / f"{script}.{ENDINGS[language]}")


def calls() -> Iterator[Row]:
    pythonia = float(output_of("node", SCRIPTS / "pythonia.js", PEERS))
    times = []
    with koined() as daemon, valkey() as peer:
        round_trip = median(peer.load(*VALKEY_EVAL).median for _ in range(5))
        client = daemon.connect()
        client.load_scripts("crossing")
        for caller, callee in permutations(LANGUAGES, 2):
            add = client.ask("get", language=callee, path="add")
            times += medians(partial(_seconds, client, caller, "time_calls", add, 200_000), rounds=7)
            yield Row(f"A call, {caller} to {callee}", times[-1], "pythonia", pythonia, at_least(75), as_speedup=True)
    yield Row("The slowest of those six", max(times), "Valkey `EVAL`", round_trip, at_most(0.05))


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
