"""The servers under measurement, and the ways to talk to them."""

import json
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
PEERS = ROOT / "build-bench"
SCRIPTS = ROOT / "bench/scripts"
ENDINGS = {"js": "js", "python": "py", "ruby": "rb"}
LANGUAGES = list(ENDINGS)
#: The load client turns this into a number that it has not sent before.
FRESH = "#" * 12


def request(method: str, **params: object) -> str:
    return json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}, separators=(",", ":")) + "\n"


def reply(result: object) -> str:
    return json.dumps({"jsonrpc": "2.0", "id": 1, "result": result}, separators=(",", ":")) + "\n"


def valkey_command(*words: str) -> str:
    return f"*{len(words)}\r\n" + "".join(f"${len(word)}\r\n{word}\r\n" for word in words)


def timed(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def size_in_status(status: str, field: str = "VmRSS") -> int:
    return int(status.split(f"{field}:")[1].split()[0]) * 1024


class Client:
    def __init__(self, connected: socket.socket) -> None:
        self.socket = connected
        self._lines = connected.makefile("rb", buffering=1 << 16)

    def exchange(self, method: str, **params: object) -> Any:
        return json.loads(self.exchange_bytes(request(method, **params).encode()))

    def exchange_bytes(self, sent: bytes) -> bytes:
        self.socket.sendall(sent)
        return self.next_line()

    def next_line(self) -> bytes:
        return self._lines.readline()

    def ask(self, method: str, **params: object) -> Any:
        answer = self.exchange(method, **params)
        if "result" not in answer:
            raise RuntimeError(f"{method} failed: {answer}")
        return answer["result"]

    def run(self, language: str, code: str, **params: object) -> Any:
        return self.ask("evaluate", language=language, code=code, **params)

    def load_scripts(self, name: str) -> None:
        for language, ending in ENDINGS.items():
            self.run(language, (SCRIPTS / f"{name}.{ending}").read_text(), **{"as": "none"})


@dataclass(frozen=True)
class Load:
    median: float
    p99: float
    rate: float


@dataclass(frozen=True)
class Server:
    process: subprocess.Popen[bytes]
    path: Path

    def open(self) -> socket.socket:
        connection = socket.socket(socket.AF_UNIX)
        while connection.connect_ex(str(self.path)) != 0:
            if self.process.poll() is not None:
                raise RuntimeError(f"{self.process.args!r} ended with status {self.process.returncode}")
            time.sleep(0.001)
        return connection

    def connect(self) -> Client:
        return Client(self.open())

    def load(self, sent: str, expected: str, *, clients: int = 1, depth: int = 1, count: int = 5000) -> Load:
        figures = output_of(BUILD / "bench/load", "ask", self.path, *map(str, (clients, depth, count)), sent, expected)
        return Load(*map(float, figures.split()))

    def fan_out(self, watchers: int, subscribe: str, mark: str, sent: str, expected: str) -> float:
        sizes = map(str, (watchers, 50_000 // watchers))
        return float(output_of(BUILD / "bench/load", "fan", self.path, *sizes, subscribe, mark, sent, expected))

    def resident_bytes(self, field: str = "VmRSS") -> int:
        return size_in_status(Path(f"/proc/{self.process.pid}/status").read_text(), field)

    def peak_growth[Result](self, work: Callable[[], Result]) -> tuple[Result, int]:
        """What the work gives, and how far resident memory rose for it."""
        before = self.resident_bytes()
        return work(), self.resident_bytes("VmHWM") - before

    def cpu_seconds(self) -> float:
        threads = Path(f"/proc/{self.process.pid}/task").glob("*/schedstat")
        return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9


@contextmanager
def _serving(command: Callable[[Path], list[str | Path]]) -> Iterator[Server]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "socket")
        with subprocess.Popen(command(path), cwd=folder, stdout=subprocess.DEVNULL) as process:
            try:
                server = Server(process, path)
                server.open().close()
                yield server
            finally:
                process.kill()


@contextmanager
def koined(*flags: str) -> Iterator[Server]:
    options = ["--log-level", "error", *flags]
    with _serving(lambda path: [BUILD / "bin/koined", "--listen", f"unix:{path}", *options]) as server:
        yield server


@contextmanager
def valkey(*flags: str) -> Iterator[Server]:
    options = ["--port", "0", "--save", "", *flags]
    with _serving(lambda path: [PEERS / "conda/bin/valkey-server", "--unixsocket", path, *options]) as server:
        yield server
