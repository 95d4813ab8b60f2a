"""Real Valkey servers, and daemons that are the nodes of a cluster on them."""

import random
import socket
import subprocess
import tempfile
import unittest
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

from support import PATIENCE, Client, Daemon, eventually

TOKEN = "the-main-token-of-the-tests"
UNAVAILABLE = -32010


def free_port() -> int:
    """Below those that the kernel gives to connections, so that it stays free while its server is down."""
    while True:
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", port := random.SystemRandom().randrange(10_000, 32_000)))
            except OSError:
                continue
            return port


class ValkeyServer:
    """It keeps its port and its files from one start to the next. `prefix` goes before its command."""

    def __init__(self, *flags: str, host: str = "127.0.0.1", prefix: Sequence[str] = (), config: str = "") -> None:
        self._temporary = tempfile.TemporaryDirectory(prefix="koine-")
        self.folder = Path(self._temporary.name)
        self.host, self.port = host, free_port()
        self.url = f"valkey://{host}:{self.port}"
        self.path = self.folder / "valkey.sock"
        (self.folder / "valkey.conf").write_text(config)
        self.command = [*prefix, "valkey-server", str(self.folder / "valkey.conf"), "--bind", host]
        self.command += ["--port", str(self.port), "--unixsocket", str(self.path), "--protected-mode", "no"]
        self.command += ["--save", "", "--appendonly", "yes", "--appendfsync", "always", *flags]
        self.process: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        with open(self.folder / "log", "a") as log:
            self.process = process = subprocess.Popen(self.command, cwd=self.folder, stdout=log, stderr=log)
        eventually(lambda: process.poll() is not None or self.ask("ping").startswith(("PONG", "NOAUTH")), "Valkey")
        assert process.poll() is None, (self.folder / "log").read_text()

    def ask(self, *words: str) -> str:
        """What valkey-cli prints."""
        command = ["valkey-cli", "-s", str(self.path), *words]
        return subprocess.run(command, capture_output=True, timeout=PATIENCE).stdout.decode(errors="replace").strip()

    def kill(self) -> None:
        if self.process is not None:
            self.process.kill()
            self.process.wait()

    def close(self) -> None:
        self.kill()
        self._temporary.cleanup()


class Node(Daemon):
    """`scheme` is that of its advertised listener. It also listens on a Unix socket."""

    def __init__(
        self,
        url: str,
        name: str,
        *flags: str,
        config: str = "",
        scheme: str = "tcp",
        host: str = "127.0.0.1",
        prefix: Sequence[str] = (),
    ) -> None:
        self.name, self.port = name, free_port()
        self.advertised = f"{scheme}:{host}:{self.port}"
        joining = [f"--cluster={url}", f"--node={name}", f"--advertise={self.advertised}"]
        super().__init__(config, [*joining, f"--listen={self.advertised}", "--token-file=token", *flags])
        self._command[:0] = prefix
        self.file("token", TOKEN).chmod(0o600)

    def stop(self) -> int:
        assert self.process is not None
        self.process.terminate()
        return self.process.wait(PATIENCE)


class ClusterCase(unittest.TestCase):
    """Each test has a Valkey of its own, and starts the nodes that it needs."""

    #: Nodes start sooner with one engine.
    flags: ClassVar[Sequence[str]] = ("--engines=python",)
    config: ClassVar[str] = ""

    def setUp(self) -> None:
        self.valkey = self.start_valkey()

    def start_valkey(self, *flags: str, **options: Any) -> ValkeyServer:
        server = ValkeyServer(*flags, **options)
        self.addCleanup(server.close)
        server.start()
        return server

    def prepare_node(self, name: str, *flags: str, url: str = "", **options: Any) -> Node:
        node = Node(url or self.valkey.url, name, *self.flags, *flags, **{"config": self.config, **options})
        self.addCleanup(node.close)
        return node

    def start_node(self, name: str, *flags: str, **options: Any) -> Node:
        node = self.prepare_node(name, *flags, **options)
        node.start()
        return node

    def connect(self, node: Node) -> Client:
        client = Client(node.path)
        self.addCleanup(client.close)
        return client
