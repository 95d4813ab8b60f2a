"""Whole processes: how long they take to start, and what they hold."""

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial

from servers import BUILD, LANGUAGES, koined, output_of, request, size_in_status, timed
from table import Row, at_least, at_most, beside, column_medians, in_turns, memory

STOCK_STARTS = [["node", "-e", "1+1"], ["python", "-c", "1+1"], ["ruby", "-e", "1+1"]]
#: Each prints its own status, since a child's peak as its parent sees it includes the parent's size.
STOCK_SIZES = [
    ["node", "-p", "require('fs').readFileSync('/proc/self/status', 'utf8')"],
    ["python", "-c", "print(open('/proc/self/status').read())"],
    ["ruby", "-e", "puts File.read('/proc/self/status')"],
]


def time_process(*words: str) -> float:
    silence = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]

    def run() -> None:
        if os.waitpid(os.posix_spawnp(words[0], words, os.environ, file_actions=silence), 0)[1] != 0:
            raise RuntimeError(f"{words} failed")

    return timed(run)


def command() -> Iterator[Row]:
    with koined() as daemon:
        words = [str(BUILD / "bin/koine"), "eval", "--connect", f"unix:{daemon.path}", "-l", "python", "1+1"]
        ours, theirs = beside(partial(time_process, *words), partial(time_process, *STOCK_STARTS[1]), rounds=101)
    yield Row("`koine eval`, whole process", ours, "`python -c`", theirs, at_least(3), as_speedup=True)


def _start_koine() -> tuple[float, float]:
    began = time.perf_counter()
    with koined() as daemon:
        client = daemon.connect()
        for language in LANGUAGES:
            client.run(language, "1+1")
        return time.perf_counter() - began, daemon.resident_bytes()


def _start_stock() -> tuple[float, float]:
    sizes = (size_in_status(output_of(*words)) for words in STOCK_SIZES)
    return sum(time_process(*words) for words in STOCK_STARTS), sum(sizes)


def start() -> Iterator[Row]:
    ours, theirs = map(column_medians, in_turns(_start_koine, _start_stock, rounds=9))
    yield Row("Start to an answer in each language", ours[0], "three interpreters", theirs[0], at_most(1.5))
    yield Row("Idle memory", ours[1], "three interpreters", theirs[1], at_most(1.5), memory)
    with koined() as daemon:
        client = daemon.connect()
        for language in LANGUAGES:
            client.run(language, "1+1")
        # V8 tidies its heap once, some seconds after it starts.
        time.sleep(15)
        before = daemon.cpu_seconds()
        time.sleep(10)
        yield Row("CPU time when idle", daemon.cpu_seconds() - before, "in", 10, at_most(0.0001))


def idle_connections() -> Iterator[Row]:
    count = 10_000
    with koined("--max-connections", str(count + 10)) as daemon, ExitStack() as connections:
        daemon.connect().ask("ping")
        before = daemon.resident_bytes()
        for _ in range(count):
            connection = connections.enter_context(daemon.open())
            connection.sendall(request("has", path="nothing").encode())
            if b'"result"' not in connection.recv(200):
                raise RuntimeError("a connection was refused")
        each = (daemon.resident_bytes() - before) / count
    yield Row("Each of 10,000 idle connections", each, "the budget", 20 * 1024, at_most(1), memory)
