"""Kills a daemon at seeded moments under concurrent writers, and holds what it comes back with against a model."""

import argparse
import contextlib
import copy
import json
import random
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from stored import StoredDaemon
from support import Client

WRITERS = 4
IN_FLIGHT = 5

type Document = dict[str, Any]
type Request = tuple[str, dict[str, Any]]


class Writer:
    """Edits a map of its own, and appends to a list that all share."""

    def __init__(self, name: str, seed: float) -> None:
        self.name = name
        self._random = random.Random(seed)
        self._count = 0
        #: What its map and its part of the list may be: as last acknowledged, and after each request since.
        self.states: deque[Document] = deque([{"map": {"xs": [], "a": 0, "b": 0}, "log": []}])

    def _edit(self, own: Document, log: list[str]) -> Request:
        self._count += 1
        count, name, key = self._count, self.name, f"k{self._random.randrange(6)}"
        match self._random.randrange(8):
            case 0:
                # Enough to bring compactions about.
                own[key] = str(count) * self._random.randrange(30_000)
                return "set", {"path": [name, key], "value": own[key]}
            case 1:
                own.pop(key, None)
                return "delete", {"path": [name, key]}
            case 2:
                own["a"], own["b"] = count, -count
                steps = [{"op": "replace", "path": f"/{side}", "value": own[side]} for side in "ab"]
                return "patch", {"path": name, "patch": steps}
            case 3 if own["xs"]:
                at = self._random.randrange(len(own["xs"]))
                own["xs"][at]["n"] = count
                return self._script(f"own.xs[{at}]['n'] = {count}")
            case 4 if own["xs"]:
                at = self._random.randrange(len(own["xs"]))
                del own["xs"][at]
                return self._script(f"del own.xs[{at}]")
            case 5 if len(own["xs"]) < 20:
                at = self._random.randint(0, len(own["xs"]))
                own["xs"].insert(at, {"n": count})
                return self._script(f"own.xs.insert({at}, {{'n': {count}}})")
            case 6:
                own["xs"].reverse()
                return self._script("own.xs.reverse()")
            case _:
                log.append(f"{name} {count}")
                return "patch", {"patch": [{"op": "add", "path": "/log/-", "value": log[-1]}]}

    def _script(self, code: str) -> Request:
        return "evaluate", {"language": "python", "code": f"own = shared.{self.name}; {code}", "as": "none"}

    def write(self, client: Client, acknowledged: Callable[[], None]) -> None:
        asked: deque[int] = deque()
        with contextlib.suppress(ConnectionError, json.JSONDecodeError), contextlib.closing(client):
            while True:
                while len(asked) < IN_FLIGHT:
                    state = {"map": copy.deepcopy(self.states[-1]["map"]), "log": list(self.states[-1]["log"])}
                    method, params = self._edit(state["map"], state["log"])
                    self.states.append(state)
                    asked.append(client.send(method, **params))
                client.result(asked.popleft())
                self.states.popleft()
                acknowledged()

    def check(self, registry: Document) -> None:
        found = {"map": registry[self.name], "log": [item for item in registry["log"] if item.startswith(self.name)]}
        assert json.dumps(found) in map(json.dumps, self.states), f"{self.name} finds what it never had: {found!r:.999}"
        self.states = deque([found])


class Watcher:
    """Keeps a copy of the shared list through all the restarts, with one cursor after another."""

    def __init__(self, client: Client) -> None:
        self.copy: list[str] = []
        self._cursor = client.ask("observe", path="log")["cursor"]

    def _hear(self, client: Client) -> None:
        change = client.incoming("changed")["params"]
        (step,) = change["patch"]
        assert (step["op"], step["path"]) == ("add", f"/{len(self.copy)}"), step
        self.copy.append(step["value"])
        self._cursor = change["cursor"]

    def catch_up(self, client: Client, log: list[str]) -> None:
        assert log[: len(self.copy)] == self.copy, "what a watcher was told is lost"
        assert client.ask("observe", path="log", since=self._cursor).get("resumed"), "a cursor does not resume"
        while len(self.copy) < len(log):
            self._hear(client)
        assert self.copy == log

    def watch(self, client: Client) -> None:
        with contextlib.suppress(ConnectionError, json.JSONDecodeError), contextlib.closing(client):
            while True:
                self._hear(client)


def _write_until_killed(daemon: StoredDaemon, writers: list[Writer], watch: Callable[[], None], writes: int) -> None:
    enough = threading.Semaphore(0)
    with ThreadPoolExecutor(WRITERS + 1) as pool:
        tasks = [pool.submit(writer.write, Client(daemon.path), enough.release) for writer in writers]
        tasks.append(pool.submit(watch))
        came = all(enough.acquire(timeout=60) for _ in range(writes))
        daemon.kill()
    for task in tasks:
        task.result()
    assert came, "the writes were not answered"


def crash(kills: int, seed: int) -> None:
    chance = random.Random(seed)
    writers = [Writer(f"w{number}", chance.random()) for number in range(WRITERS)]
    with contextlib.closing(StoredDaemon("--max-history-bytes=4000000")) as daemon:
        daemon.start()
        with contextlib.closing(Client(daemon.path)) as client:
            for writer in writers:
                client.ask("set", path=writer.name, value=writer.states[0]["map"])
            client.ask("set", path="log", value=[])
            watcher = Watcher(client)
        for kill in range(kills + 1):
            client = Client(daemon.path)
            registry = client.ask("get")
            for writer in writers:
                writer.check(registry)
            watcher.catch_up(client, registry["log"])
            if kill == kills:
                return client.close()
            _write_until_killed(daemon, writers, partial(watcher.watch, client), chance.randrange(400))
            daemon.use_flags("--max-history-bytes=4000000", f"--state-sync={chance.choice(['always', 'second'])}")
            daemon.start()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="./dev crashes", description=__doc__)
    parser.add_argument("kills", nargs="?", type=int, default=500)
    parser.add_argument("seed", nargs="?", type=int, default=random.randrange(1_000_000))
    given = parser.parse_args()
    print(f"{given.kills} kills, with the seed {given.seed}", flush=True)
    crash(given.kills, given.seed)
    print("nothing was lost")
