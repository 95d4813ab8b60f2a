"""What the registry's keys, handles and large values add to a new daemon's resident memory."""

import json
from collections.abc import Callable, Iterator
from itertools import batched

from servers import Server, koined, request, valkey, valkey_command
from table import Row, at_most, memory

COUNT = 200_000
MIB = 2**20
BUDGET = at_most(1)
#: Code that makes `count` objects, and code that gives 1,000 of them.
OBJECTS = {
    "js": ("class Thing {}; var all = Array.from({ length: count }, () => new Thing())", "all.slice(at, at + 1000)"),
    "python": ("all = [object() for _ in range(count)]", "all[at : at + 1000]"),
    "ruby": ("all = Array.new(count) { Object.new }", "all[at, 1000]"),
}


def _in_bytes(size: float) -> str:
    return f"{size:.0f} bytes"


def _growth(server: Server, work: Callable[[], object]) -> int:
    return server.peak_growth(work)[1]


def _pipeline(server: Server, messages: Iterator[str], mark: bytes) -> None:
    with server.open() as connection, connection.makefile("rb") as replies:
        for group in batched(messages, 200, strict=False):
            connection.sendall("".join(group).encode())
            for _ in group:
                if mark not in (answer := replies.readline()):
                    raise RuntimeError(f"a write failed: {answer!r}")


def _koine_key(value: Callable[[int], object]) -> float:
    with koined() as daemon:
        daemon.connect().ask("set", path="first", value=value(0))
        writes = (request("set", path=f"key:{n}", value=value(n)) for n in range(COUNT))
        return _growth(daemon, lambda: _pipeline(daemon, writes, b'"result"')) / COUNT


def _valkey_key(value: Callable[[int], str]) -> float:
    with valkey() as server:
        writes = (valkey_command("SET", f"key:{n}", value(n)) for n in range(COUNT))
        return _growth(server, lambda: _pipeline(server, writes, b"+OK")) / COUNT


def _handle(language: str) -> float:
    """The objects are there before, since a script would have them with no handles too."""
    make, portion = OBJECTS[language]
    with koined() as daemon:
        client = daemon.connect()
        client.run(language, make, bindings={"count": COUNT}, **{"as": "none"})
        client.run(language, portion, bindings={"at": 0})
        before = daemon.resident_bytes()
        for at in range(1000, COUNT, 1000):
            client.run(language, portion, bindings={"at": at})
        return (daemon.resident_bytes() - before) / (COUNT - 1000)


def _set_of(item: str, count: int) -> int:
    with koined() as daemon:
        daemon.connect().ask("set", path="first", value=[json.loads(item)])
        write = request("set", path="all", value=[]).replace("[]", f"[{','.join([item] * count)}]")
        return _growth(daemon, lambda: _pipeline(daemon, iter([write]), b'"result"'))


def footprints() -> Iterator[Row]:
    text = "value:{}".format
    yield Row("A key that holds a short string", _koine_key(text), "Valkey's", _valkey_key(text), at_most(2), _in_bytes)
    each = {
        "A key that holds a small list": _koine_key(lambda n: [n, n + 1, text(n)]),
        "A key that holds a small map": _koine_key(lambda n: {"id": n, "name": text(n), "active": True}),
        **{f"A handle, {language}": _handle(language) for language in OBJECTS},
    }
    for work, size in each.items():
        yield Row(work, size, "the budget", 300, BUDGET, _in_bytes)
    yield Row("A `set` of a million `[]`, at its peak", _set_of("[]", 10**6), "the budget", 200 * MIB, BUDGET, memory)
    yield Row("A `set` of 16 MiB of zeros, at its peak", _set_of("0", 8 * MIB), "the budget", 300 * MIB, BUDGET, memory)
