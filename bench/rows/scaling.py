"""The same work at ten times the size, each on a new daemon."""

from collections.abc import Callable, Iterator
from functools import partial

from rows.wire import koine_fan_out
from servers import Server, koined, timed
from table import Row, at_most, column_medians, in_turns, memory

#: Ten times, and half as much again for caches that the larger size no longer fits in.
LINEAR = at_most(15)


def _payload(daemon: Server, size: int) -> float:
    client = daemon.connect()
    rows = [{"id": index, "name": f"row {index}"} for index in range(size)]
    return timed(lambda: client.run("python", "rows", bindings={"rows": rows}))


def _registry(daemon: Server, size: int) -> float:
    client = daemon.connect()
    code = "for n in range(size): shared[f'key{n}'] = [n]\nsum(shared[f'key{n}'][0] for n in range(size))"
    return timed(lambda: client.run("python", code, bindings={"size": size}))


def _handles(daemon: Server, size: int) -> float:
    client = daemon.connect()
    code = "[object() for _ in range(size)]"
    return timed(lambda: client.ask("release", refs=client.run("python", code, bindings={"size": size})))


def _watchers(daemon: Server, size: int) -> float:
    return koine_fan_out(daemon, size) * size


def _observed_patches(daemon: Server, size: int) -> float:
    client = daemon.connect()
    setup = "shared.doc = {f'k{n}': n for n in range(size)}\nkoine.observe(shared, 'doc', lambda change: None)"
    client.run("python", setup, bindings={"size": size})
    steps = "[{'op': 'replace', 'path': path, 'value': n} for path in ('/k0', '/k1')]"
    return timed(lambda: client.run("python", f"for n in range(size): koine.patch('doc', {steps})"))


def _integer_keys(daemon: Server, size: int) -> float:
    client, watcher = daemon.connect(), daemon.connect()
    client.ask("set", path="table", value={})
    watcher.ask("observe", path="table")
    return timed(lambda: client.run("python", "for n in range(size): shared.table[n] = n", bindings={"size": size}))


def _workspaces(daemon: Server, size: int) -> float:
    client = daemon.connect()
    return timed(lambda: [client.run("python", "x = 1", workspace=f"w{index}") for index in range(size)])


def _measure(work: Callable[[Server, int], float], size: int) -> tuple[float, float]:
    with koined() as daemon:
        daemon.connect().run("python", "1")
        return daemon.peak_growth(lambda: work(daemon, size))


def ten_times() -> Iterator[Row]:
    works = {
        "records in a payload": (_payload, 20_000),
        "registry keys": (_registry, 20_000),
        "handles": (_handles, 20_000),
        "watchers": (_watchers, 500),
        "patches of an observed map": (_observed_patches, 5000),
        "integer keys in a watched map": (_integer_keys, 20_000),
        "workspaces": (_workspaces, 100),
    }
    for name, (work, size) in works.items():
        sides = in_turns(partial(_measure, work, 10 * size), partial(_measure, work, size), rounds=3)
        large, small = map(column_medians, sides)
        yield Row(f"{10 * size:,} {name}, time", large[0], f"{size:,}:", small[0], LINEAR)
        yield Row(f"{10 * size:,} {name}, memory", large[1], f"{size:,}:", small[1], LINEAR, memory)
