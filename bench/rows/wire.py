"""Requests over a Unix socket."""

import json
from collections.abc import Callable, Iterator
from dataclasses import astuple
from functools import partial
from itertools import product
from statistics import median

from servers import (
    FRESH,
    LANGUAGES,
    PEERS,
    ROOT,
    Client,
    Load,
    Server,
    koined,
    output_of,
    reply,
    request,
    timed,
    valkey,
    valkey_command,
)
from table import Row, at_least, at_most, in_turns, median_of, median_turn, rate

VALKEY_EVAL = valkey_command("EVAL", "return 1+1", "0"), ":2\r\n"
ENDLESS = {"js": "for (;;);", "python": "while True: pass", "ruby": "loop { }"}
#: Clients, and the requests that each has in flight.
UNDER_LOAD = {"64 deep": (1, 64), "from 50 clients": (50, 1)}
ADDERS = {
    "js": "function add(a, b) { return a + b }",
    "python": "def add(a, b): return a + b",
    "ruby": "def add(a, b) = a + b",
}


def compare(ours: Callable[[], Load], theirs: Callable[[], Load]) -> list[Load]:
    """Each figure is from the turn with its own median ratio."""
    sides = in_turns(ours, theirs, rounds=15)
    figures = map(median_turn, *(zip(*map(astuple, side), strict=True) for side in sides))
    return [Load(*side) for side in zip(*figures, strict=True)]


def _loader(server: Server, work: tuple[str, str], shape: tuple[int, int]) -> Callable[[], Load]:
    return partial(server.load, *work, clients=shape[0], depth=shape[1], count=30_000)


def _call_of_adder(daemon: Server, language: str) -> str:
    daemon.connect().run(language, ADDERS[language], workspace=language, **{"as": "none"})
    return request("call", language=language, path="add", args=[1, 1], workspace=language)


def _call_of_registered_adder(daemon: Server, language: str) -> str:
    """Each client calls it from its own workspace."""
    client = daemon.connect()
    client.run(language, ADDERS[language], **{"as": "none"})
    client.ask("set", path="add", value=client.ask("get", language=language, path="add"))
    return request("call", path="add", args=[1, 1])


def round_trips() -> Iterator[Row]:
    with koined() as daemon, valkey() as peer:
        for language in LANGUAGES:
            works = {
                "`evaluate`": request("evaluate", language=language, code="1+1"),
                "`call`": _call_of_adder(daemon, language),
            }
            for work, sent in works.items():
                ours, theirs = compare(partial(daemon.load, sent, reply(2)), partial(peer.load, *VALKEY_EVAL))
                yield Row(f"{work}, {language}, median", ours.median, "Valkey `EVAL`", theirs.median, at_most(1.3))
                yield Row(f"{work}, {language}, p99", ours.p99, "Valkey `EVAL`", theirs.p99, at_most(2))


def remote_peers() -> Iterator[Row]:
    """These peers need their own Python clients, so Koine gets a Python client too."""
    with koined() as daemon:
        client = daemon.connect()
        ours = median(timed(lambda: client.run("python", "1+1")) for _ in range(5000))
    for name in ("RPyC", "ipykernel"):
        theirs = float(output_of(PEERS / "conda/bin/python", "-B", ROOT / "bench/python_peers.py", name))
        yield Row("`evaluate`, python, from a Python client", ours, name, theirs, None, as_speedup=True)


def fresh_source() -> Iterator[Row]:
    sum_alone = f"{FRESH}-{FRESH}+2"
    sources = {
        "a sum": (sum_alone, f"return {sum_alone}"),
        "with a name": (f"n={sum_alone};n", f"local n={sum_alone} return n"),
    }
    with koined() as daemon, valkey() as peer:
        for language, (kind, (code, lua)) in product(LANGUAGES, sources.items()):
            ours, theirs = compare(
                partial(daemon.load, request("evaluate", language=language, code=code), reply(2), count=2000),
                partial(peer.load, valkey_command("EVAL", lua, "0"), ":2\r\n", count=2000),
            )
            yield Row(f"New source, {kind}, {language}", ours.median, "Valkey `EVAL`", theirs.median, at_most(2))


def throughput() -> Iterator[Row]:
    with koined() as daemon, valkey() as peer:
        for language in LANGUAGES:
            calls = _call_of_adder(daemon, language), _call_of_registered_adder(daemon, language)
            for sent, (manner, shape) in zip(calls, UNDER_LOAD.items(), strict=True):
                ours, theirs = compare(_loader(daemon, (sent, reply(2)), shape), _loader(peer, VALKEY_EVAL, shape))
                yield Row(f"Calls {manner}, {language}", ours.rate, "Valkey `EVAL`", theirs.rate, at_least(0.9), rate)


def registry() -> Iterator[Row]:
    works = {
        "set": (request("set", path="key", value=int("1" * 12)).replace("1" * 12, FRESH), reply(None)),
        "get": (request("get", path="fixed"), reply("value")),
    }
    peer_works = {
        "set": (valkey_command("SET", "key", FRESH), "+OK\r\n"),
        "get": (valkey_command("GET", "fixed"), "$5\r\nvalue\r\n"),
    }
    with koined() as daemon, valkey() as peer:
        daemon.connect().ask("set", path="fixed", value="value")
        peer.load(valkey_command("SET", "fixed", "value"), "+OK\r\n", count=1)
        for method, work in works.items():
            ours, theirs = compare(partial(daemon.load, *work), partial(peer.load, *peer_works[method]))
            name, peer_name = f"Registry `{method}`", f"Valkey `{method.upper()}`"
            yield Row(name, ours.median, peer_name, theirs.median, at_most(1.15))
            for manner, shape in UNDER_LOAD.items():
                ours, theirs = compare(_loader(daemon, work, shape), _loader(peer, peer_works[method], shape))
                yield Row(f"{name} {manner}", ours.rate, peer_name, theirs.rate, at_least(0.9), rate)


def registry_values() -> Iterator[Row]:
    """Valkey keeps a record as its JSON text, which it neither reads nor writes."""
    record = {"id": 7, "name": "apple", "tags": ["red", "ripe"], "price": 1.5}
    values = {
        "1 KiB of text": ("x" * 1024, "x" * 1024, at_least(0.9)),
        "a record": (record, json.dumps(record, separators=(",", ":")), None),
    }
    with koined() as daemon, valkey() as peer:
        for (kind, (value, text, target)), (manner, shape) in product(values.items(), UNDER_LOAD.items()):
            works = {
                "set": (request("set", path="key", value=value), reply(None)),
                "get": (request("get", path="key"), reply(value)),
            }
            peer_works = {
                "set": (valkey_command("SET", "key", text), "+OK\r\n"),
                "get": (valkey_command("GET", "key"), f"${len(text)}\r\n{text}\r\n"),
            }
            for method, work in works.items():
                ours, theirs = compare(_loader(daemon, work, shape), _loader(peer, peer_works[method], shape))
                name, peer_name = f"Registry `{method}` of {kind}, {manner}", f"Valkey `{method.upper()}`"
                yield Row(name, ours.rate, peer_name, theirs.rate, target, rate)


def koine_fan_out(daemon: Server, watchers: int) -> float:
    write = request("set", path="score", value=FRESH)
    # The end of a patch is as quick to find as Valkey's mark. A word would cost the client a look at each first letter.
    return daemon.fan_out(watchers, request("observe", path="score"), "]}}\n", write, reply(None))


def _valkey_fan_out(peer: Server, text: str) -> float:
    publish = valkey_command("PUBLISH", "score", text)
    return peer.fan_out(1000, valkey_command("SUBSCRIBE", "score"), "message", publish, ":1000\r\n")


def _length_of_change(daemon: Server) -> int:
    number = 10 ** (len(FRESH) - 1)
    writer, watcher = daemon.connect(), daemon.connect()
    writer.ask("set", path="sample", value=number)
    watcher.ask("observe", path="sample")
    writer.ask("set", path="sample", value=number + 1)
    return len(watcher.next_line())


def fan_out() -> Iterator[Row]:
    with koined() as daemon, valkey() as peer:
        as_long = FRESH.ljust(_length_of_change(daemon) - len(valkey_command("message", "score", "")), "x")
        peers = (partial(_valkey_fan_out, peer, text) for text in (FRESH, as_long))
        ours, short, long = in_turns(partial(koine_fan_out, daemon, 1000), *peers, rounds=31)
    for name, theirs, target in (("Valkey `PUBLISH`", short, at_most(1)), ("the same, as long", long, None)):
        koine, other = median_turn(ours, theirs)
        yield Row("One writer, 1,000 watchers, each message", koine, name, other, target)


def _time_out(client: Client, language: str) -> None:
    error = client.exchange("evaluate", language=language, code=ENDLESS[language], timeout_ms=1000)["error"]
    if error["code"] != -32001 or not error["data"]["stopped"]:
        raise RuntimeError(f"the loop was not stopped: {error}")


def deadlines() -> Iterator[Row]:
    with koined() as daemon:
        for language in LANGUAGES:
            taken = median_of(partial(timed, partial(_time_out, daemon.connect(), language)))
            yield Row(f"From deadline to reply, {language}", taken - 1, "the deadline", 1, at_most(0.01))
