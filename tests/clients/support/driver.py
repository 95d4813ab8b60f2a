"""Drives one client library through a small program in its language.

Each line to it is `[VERB, VALUE...]`, and each line back `{"value": VALUE}` or `{"error": {...}}`. A VALUE is null, a
boolean, a string, or `[KIND, BODY]`. This notation shares nothing with the protocol's tags, so a value that survives
the trip was native in between. What is no data stays in the driver, and is `held` by number.
"""

import json
import os
import select
import subprocess
import sys
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from .daemon import PATIENCE, PROJECT

sys.set_int_max_str_digits(0)
EPOCH = datetime.fromtimestamp(0, UTC)
DRIVERS = Path(__file__).parents[1] / "drivers"
NODE = ["node", "--expose-gc", DRIVERS / "driver.mjs"]
COMMANDS = {
    "python": [sys.executable, "-W", "error", DRIVERS / "driver.py"],
    "asyncio": [sys.executable, "-W", "error", DRIVERS / "driver.py", "asyncio"],
    "js": [*NODE, PROJECT / "clients/js/node.js"],
    "websocket": [*NODE, PROJECT / "clients/js/src/web.js"],
    "ruby": ["ruby", "-w", "-EUTF-8", "-I", PROJECT / "clients/ruby/lib", DRIVERS / "driver.rb"],
}


@dataclass(frozen=True)
class Held:
    number: int


@dataclass(frozen=True)
class Local:
    """A value of the driver's own: a function such as double or record; a cycle; an instance."""

    name: str


class Raised(Exception):
    def __init__(self, error):
        super().__init__(error["trace"])
        self.name, self.message, self.trace, self.frames = (error[k] for k in ("class", "message", "trace", "frames"))
        self.code, self.data = error.get("code"), error.get("data")


def note_of(value):
    match value:
        case None | bool() | str():
            return value
        case int() | float():
            return [type(value).__name__, repr(value)]
        case bytes():
            return ["bytes", value.hex()]
        case datetime():
            return ["time", (value - EPOCH) // timedelta(milliseconds=1)]
        case dict():
            return ["map", [[note_of(key), note_of(item)] for key, item in value.items()]]
        case Held(number):
            return ["held", number]
        case Local(name):
            return ["local", name]
    return ["list", [note_of(item) for item in value]]


def value_of(note):
    if not isinstance(note, list):
        return note
    readers = {
        "int": int,
        "float": float,
        "bytes": bytes.fromhex,
        "time": lambda ms: EPOCH + timedelta(milliseconds=ms),
        "list": lambda items: list(map(value_of, items)),
        "map": lambda pairs: dict(map(value_of, pair) for pair in pairs),
        "held": Held,
    }
    return readers[note[0]](note[1])


class Driver:
    """Each of the program's verbs is a method."""

    def __init__(self, library, **variables):
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("KOINE_")}
        environment = inherited | {"PYTHONPATH": str(PROJECT / "clients/python"), **variables}
        pipe = subprocess.PIPE
        self._process = subprocess.Popen(COMMANDS[library], stdin=pipe, stdout=pipe, env=environment, text=True)

    def __getattr__(self, verb):
        def perform(*values):
            print(json.dumps([verb, *map(note_of, values)]), file=self._process.stdin, flush=True)
            assert select.select([self._process.stdout], [], [], PATIENCE)[0], f"the driver hangs in {verb}"
            reply = json.loads(self._process.stdout.readline())
            if "error" in reply:
                raise Raised(reply["error"])
            return value_of(reply["value"])

        return perform

    def close(self):
        """Gives the exit status. A program whose clients are closed must end by itself."""
        with self._process:
            self._process.stdin.close()
            try:
                return self._process.wait(PATIENCE)
            finally:
                self._process.kill()
