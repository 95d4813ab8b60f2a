"""Isolated workspaces, and the jobs that run in them."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from statistics import mean

from rows.processes import STOCK_STARTS, time_process
from rows.wire import compare
from servers import BUILD, LANGUAGES, Client, koined, reply, request, size_in_status, timed
from table import Row, at_least, at_most, beside, median_of, memory

SUITE = """
import pandas
import pytest

@pytest.mark.parametrize("count", range(1, 11))
def test_sum(count):
    frame = pandas.DataFrame({"key": ["a", "b"] * count, "n": [1, 2] * count})
    assert frame.groupby("key").n.sum().tolist() == [count, 2 * count]
"""
SUMS = {
    "js": "{ let sum = 0; for (let i = 0; i < 3e8; i++) sum = (sum + i) % 1000003; sum }",
    "python": "sum(i % 7 for i in range(10_000_000))",
}
EMPTY_PROGRAMS = [(["python", "-c", "pass"], at_least(2)), (["node", "-e", "0"], None), (["ruby", "-e", "0"], None)]
SANDBOXED = """
[template.guest]
limits = { memory_bytes = "512MiB", cpu_seconds = 60, processes = 32, disk_bytes = "256MiB" }
sandbox = {}
"""


def _open_and_answer(client: Client, template: str = "default") -> str:
    name: str = client.ask("workspace.open", template=template)["workspace"]
    for language in LANGUAGES:
        client.run(language, "1+1", workspace=name)
    return name


def _time_opening_in_bytes(client: Client) -> float:
    """As in the other rows on a socket, the client makes and reads no JSON while the clock runs."""
    evaluations = [request("evaluate", language=language, code="1+1", workspace="timed") for language in LANGUAGES]
    requests = [text.encode() for text in (request("workspace.open", workspace="timed"), *evaluations)]
    replies: list[bytes] = []
    took = timed(lambda: replies.extend(map(client.exchange_bytes, requests)))
    if replies[1:] != [reply(2).encode()] * len(LANGUAGES):
        raise RuntimeError(f"wrong replies: {replies}")
    client.ask("workspace.close", workspace="timed")
    return took


def _after_a_pause(measure: Callable[[], float]) -> Callable[[], float]:
    def side() -> float:
        time.sleep(0.1)
        return measure()

    return side


def opening() -> Iterator[Row]:
    """With a child forked ahead, each side begins after a pause, in which the daemon gets its next child ready."""
    with koined() as daemon:
        client = daemon.connect()
        names = [_open_and_answer(client)]

        def ours() -> float:
            took = timed(lambda: names.append(_open_and_answer(client)))
            client.ask("workspace.close", workspace=names.pop())
            return took

        def stock() -> float:
            return sum(time_process(*words) for words in STOCK_STARTS)

        ahead, theirs = beside(_after_a_pause(ours), _after_a_pause(stock), rounds=41)
        in_bytes = beside(_after_a_pause(partial(_time_opening_in_bytes, client)), _after_a_pause(stock), rounds=41)
        back_to_back = median_of(ours, rounds=41)
    work = "`workspace.open` to an answer in each language"
    yield Row(f"{work}, with a child forked ahead", ahead, "three interpreters", theirs, at_least(50), as_speedup=True)
    yield Row(
        f"{work}, the same with fixed bytes",
        in_bytes[0],
        "three interpreters",
        in_bytes[1],
        at_least(50),
        as_speedup=True,
    )
    yield Row(f"{work}, back to back", back_to_back, "three interpreters", theirs, None, as_speedup=True)


def empty_programs() -> Iterator[Row]:
    """Each side begins after a pause, in which the daemon gets its next child ready."""
    with koined() as daemon:
        koine = [str(BUILD / "bin/koine"), "--connect", f"unix:{daemon.path}"]
        for words, target in EMPTY_PROGRAMS:
            sides = [partial(time_process, *koine, *words), partial(time_process, *words)]
            for side in sides:
                side()
            ours, theirs = beside(*map(_after_a_pause, sides), rounds=41)
            yield Row(f"`koine {' '.join(words)}`, whole process", ours, "stock", theirs, target, as_speedup=True)


def sandboxed_opening() -> Iterator[Row]:
    """Each side begins after a pause, in which the daemon gets its next child ready."""
    with tempfile.NamedTemporaryFile("w") as config:
        print(SANDBOXED, file=config, flush=True)
        with koined("--config", config.name) as daemon:
            client = daemon.connect()

            def start(template: str) -> float:
                names: list[str] = []
                took = timed(lambda: names.append(_open_and_answer(client, template)))
                client.ask("workspace.close", workspace=names.pop())
                return took

            sides = [partial(start, "guest"), partial(start, "default")]
            for side in sides:
                side()
            ours, theirs = beside(*map(_after_a_pause, sides), rounds=21)
    yield Row("A sandboxed `workspace.open` to an answer in each language", ours, "unsandboxed", theirs, at_most(1.5))


def warm_job() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "test_sums.py").write_text(SUITE)
        config = Path(folder, "koine.toml")
        config.write_text('[template.tests.python]\npreload = ["pytest", "pandas"]\n')
        with koined("--config", str(config)) as daemon:
            variables = {**os.environ, "KOINE_ADDRESS": f"unix:{daemon.path}", "KOINE_TEMPLATE": "tests"}

            def run(*program: str | Path) -> float:
                command = [*program, "-m", "pytest", "-q"]
                return timed(
                    lambda: subprocess.run(command, cwd=folder, env=variables, capture_output=True, check=True)
                )

            sides = [partial(run, BUILD / "bin/koine", "python"), partial(run, sys.executable)]
            for side in sides:
                side()
            ours, theirs = beside(*sides, rounds=11)
    yield Row("`koine python -m pytest`, with pandas", ours, "stock", theirs, at_least(5), as_speedup=True)


def _private_bytes(pid: int) -> int:
    rollup = Path(f"/proc/{pid}/smaps_rollup").read_text()
    return size_in_status(rollup, "Private_Dirty") + size_in_status(rollup, "Private_Clean")


def idle_workspaces() -> Iterator[Row]:
    with koined() as daemon:
        client = daemon.connect()
        for _ in range(500):
            _open_and_answer(client)
        time.sleep(1)
        each = mean(_private_bytes(row["pid"]) for row in client.ask("workspace.list"))
    work = "Each of 500 idle isolated workspaces, after an answer in each language"
    yield Row(work, each, "the budget", 8 * 2**20, at_most(1), memory)


def round_trips() -> Iterator[Row]:
    with koined() as daemon:
        daemon.connect().ask("workspace.open", workspace="isolated")
        for language in LANGUAGES:
            ours, theirs = compare(
                *(
                    partial(daemon.load, request("evaluate", language=language, code="1+1", workspace=name), reply(2))
                    for name in ("isolated", "common")
                )
            )
            yield Row(f"Isolated `evaluate`, {language}", ours.median, "common process", theirs.median, at_most(2.5))


def two_cores() -> Iterator[Row]:
    with koined() as daemon, ThreadPoolExecutor(2) as threads:
        clients = [daemon.connect(), daemon.connect()]
        names = {client: client.ask("workspace.open")["workspace"] for client in clients}

        def jobs_a_second(language: str, busy: Sequence[Client]) -> float:
            def work(client: Client) -> None:
                client.run(language, SUMS[language], workspace=names[client])

            return len(busy) / timed(lambda: list(threads.map(work, busy)))

        for language in SUMS:
            two, one = beside(*(partial(jobs_a_second, language, busy) for busy in (clients, clients[:1])))
            yield Row(
                f"Two compute-bound jobs, {language}", two, "one", one, at_least(1.8), lambda jobs: f"{jobs:.2f}/s"
            )
