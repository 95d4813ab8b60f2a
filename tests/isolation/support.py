"""A real daemon for a class of tests, and a plain JSON-RPC client of it."""

import itertools
import json
import os
import socket
import subprocess
import tempfile
import time
import unittest
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

PROJECT = Path(__file__).resolve().parents[2]
PROGRAMS = Path(os.environ.get("KOINE_PROGRAMS", PROJECT / "build/bin"))
KOINE = PROGRAMS / "koine"
KOINED = Path(os.environ.get("KOINED", PROGRAMS / "koined"))
PATIENCE = 60
ENDED = -32009

type Message = dict[str, Any]


def eventually[T](condition: Callable[[], T], what: str = "a condition") -> T:
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"waited in vain for {what}")
        time.sleep(0.01)
    return result


def _state_and_parent(pid: int) -> tuple[bytes, int]:
    try:
        state, parent, *_ = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
    except (FileNotFoundError, ProcessLookupError):
        return b"X", 0
    return state, int(parent)


def is_alive(pid: int) -> bool:
    return _state_and_parent(pid)[0] not in b"ZX"


def children_of(pid: int) -> list[int]:
    return [other for other in map(int, filter(str.isdigit, os.listdir("/proc"))) if _state_and_parent(other)[1] == pid]


class RpcError(Exception):
    def __init__(self, error: Message) -> None:
        super().__init__(json.dumps(error))
        self.code: int = error["code"]
        self.message: str = error["message"]
        self.data: Message = error.get("data", {})


class Client:
    def __init__(self, path: Path) -> None:
        opened = socket.socket(socket.AF_UNIX)
        opened.settimeout(PATIENCE)
        try:
            opened.connect(str(path))
        except OSError:
            opened.close()
            raise
        self.attach(opened)

    def attach(self, connected: socket.socket) -> None:
        self.socket = connected
        self._lines = self.socket.makefile("rb")
        self._ids = itertools.count(1)
        self._unclaimed: list[Message] = []

    def close(self) -> None:
        self._lines.close()
        self.socket.close()

    def write(self, message: Message) -> None:
        self.socket.sendall(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")

    def send(self, method: str, /, **params: Any) -> int:
        """Gives the id, for `result`."""
        number = next(self._ids)
        self.write({"id": number, "method": method, "params": params})
        return number

    def result(self, number: int) -> Any:
        reply = self._take(lambda message: "method" not in message and message["id"] == number)
        if "error" in reply:
            raise RpcError(reply["error"])
        return reply["result"]

    def incoming(self, method: str) -> Message:
        """The daemon's next notification or request of that name."""
        return self._take(lambda message: message.get("method") == method)

    def ask(self, method: str, /, **params: Any) -> Any:
        return self.result(self.send(method, **params))

    def batch(self, *calls: tuple[str, Message]) -> list[Message]:
        """Gives the replies. Each request's id is its index, and nothing else may be on its way."""
        members = [{"jsonrpc": "2.0", "id": at, "method": call[0], "params": call[1]} for at, call in enumerate(calls)]
        self.socket.sendall(json.dumps(members).encode() + b"\n")
        return list(json.loads(self._lines.readline()))

    def refusal(self, method: str, /, **params: Any) -> RpcError:
        try:
            result = self.ask(method, **params)
        except RpcError as error:
            return error
        raise AssertionError(f"{method} gave {result!r}, and no error")

    def open(self, **params: Any) -> "Workspace":
        opened = self.ask("workspace.open", **params)
        return Workspace(self, opened["workspace"], opened["pid"])

    def _take(self, is_wanted: Callable[[Message], bool]) -> Message:
        while (found := next(filter(is_wanted, self._unclaimed), None)) is None:
            line = self._lines.readline()
            if not line:
                raise ConnectionError("the daemon closed the connection")
            self._unclaimed.append(json.loads(line))
        self._unclaimed.remove(found)
        return found


class Workspace:
    """An isolated one."""

    def __init__(self, client: Client, name: str, pid: int) -> None:
        self.client, self.name, self.pid = client, name, pid

    def ask(self, method: str, /, **params: Any) -> Any:
        return self.client.ask(method, workspace=self.name, **params)

    def evaluate(self, language: str, code: str, **params: Any) -> Any:
        return self.ask("evaluate", language=language, code=code, **params)

    def failure(self, language: str, code: str, **params: Any) -> RpcError:
        return self.client.refusal("evaluate", workspace=self.name, language=language, code=code, **params)


class Daemon:
    """It runs in a folder of its own, with `config` as its koine.toml."""

    def __init__(self, config: str = "", flags: Sequence[str] = (), variables: Mapping[str, str] | None = None) -> None:
        self._temporary = tempfile.TemporaryDirectory(prefix="koine-")
        self.folder = Path(self._temporary.name).resolve()
        self.path = self.folder / "koine.sock"
        self.address = f"unix:{self.path}"
        self._command = [str(KOINED), f"--listen={self.address}", f"--config={self.file('koine.toml', config)}", *flags]
        self._variables = {**os.environ, **(variables or {})}
        self.process: subprocess.Popen[bytes] | None = None

    def file(self, name: str, text: str) -> Path:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def start(self, **options: Any) -> None:
        """The options are those of `subprocess.Popen`."""
        with open(self.folder / "log", "w") as log:
            self.process = process = subprocess.Popen(
                self._command, cwd=self.folder, env=self._variables, stdout=log, stderr=log, **options
            )
        eventually(lambda: process.poll() is not None or "listening on" in self.log(), "the daemon to listen")
        assert process.poll() is None, f"the daemon has ended:\n{self.log()}"

    def log(self) -> str:
        return (self.folder / "log").read_text(errors="replace")

    def kill(self) -> None:
        if self.process is not None:
            self.process.kill()
            self.process.wait()

    def close(self) -> None:
        self.kill()
        self._temporary.cleanup()


class DaemonCase(unittest.TestCase):
    """The tests of one class share a daemon, and each has a connection of its own."""

    config: ClassVar[str] = ""
    flags: ClassVar[Sequence[str]] = ()
    variables: ClassVar[Mapping[str, str]] = {}
    #: Written into the daemon's folder before it starts.
    files: ClassVar[Mapping[str, str]] = {}
    daemon: ClassVar[Daemon]

    @classmethod
    def setUpClass(cls) -> None:
        cls.daemon = Daemon(cls.config, cls.flags, cls.variables)
        cls.addClassCleanup(cls.daemon.close)
        for name, text in cls.files.items():
            cls.daemon.file(name, text)
        cls.daemon.start()

    def setUp(self) -> None:
        self.client = self.connect()

    def connect(self, daemon: Daemon | None = None) -> Client:
        client = Client((daemon or self.daemon).path)
        self.addCleanup(client.close)
        return client
