"""The registry with a state file."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from rows.scaling import LINEAR
from rows.wire import compare
from servers import BUILD, FRESH, koined, reply, request, timed, valkey, valkey_command
from table import Row, at_least, beside, rate


def _folder_on_disk() -> tempfile.TemporaryDirectory[str]:
    """The usual one may be in memory, where a flush costs nothing."""
    return tempfile.TemporaryDirectory(dir=BUILD)


def durable_writes() -> Iterator[Row]:
    ours = request("set", path="key", value=FRESH), reply(None)
    theirs = valkey_command("SET", "key", FRESH), "+OK\r\n"
    with (
        _folder_on_disk() as folder,
        koined("--state-file", f"{folder}/state.db") as daemon,
        valkey("--dir", folder, "--appendonly", "yes", "--appendfsync", "always") as peer,
    ):
        stored, appended = compare(
            partial(daemon.load, *ours, clients=50, count=20_000), partial(peer.load, *theirs, clients=50, count=20_000)
        )
    yield Row("Durable writes from 50 clients", stored.rate, "Valkey `SET`", appended.rate, at_least(0.7), rate)


def _fill(file: Path, keys: int) -> None:
    with koined("--state-file", str(file)) as daemon:
        code = "for n in range(keys): shared[f'key{n}'] = n"
        daemon.connect().run("python", code, bindings={"keys": keys}, timeout_ms=0)


def _start(file: Path, keys: int) -> float:
    with ExitStack() as running:

        def read_last_key() -> None:
            running.enter_context(koined("--state-file", str(file))).connect().ask("get", path=f"key{keys - 1}")

        return timed(read_last_key)


def start() -> Iterator[Row]:
    with _folder_on_disk() as folder:
        files = {Path(folder, f"{keys}.db"): keys for keys in (1_000_000, 100_000)}
        for file, keys in files.items():
            _fill(file, keys)
        large, small = beside(*(partial(_start, file, keys) for file, keys in files.items()), rounds=3)
    yield Row("A start with 1,000,000 stored keys", large, "100,000:", small, LINEAR)
