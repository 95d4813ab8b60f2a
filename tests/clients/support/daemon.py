"""A real daemon for a test, on a Unix socket, a TCP port and an HTTP port of this machine."""

import os
import re
import socket
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[3]
PROGRAMS = Path(os.environ.get("KOINE_PROGRAMS", PROJECT / "build/bin"))
PATIENCE = 60
TOKEN = "a-token-for-the-clients-tests"


def eventually(condition, what="a condition"):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"waited in vain for {what}")
        time.sleep(0.02)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def open_socket(target):
    """Connects to a Unix socket's path, or to a port of this machine."""
    if isinstance(target, int):
        return socket.create_connection(("127.0.0.1", target))
    connection = socket.socket(socket.AF_UNIX)
    try:
        connection.connect(str(target))
    except OSError:
        connection.close()
        raise
    return connection


class Daemon:
    def __init__(self, *flags):
        self._temporary = tempfile.TemporaryDirectory(prefix="koine-")
        self.folder = Path(self._temporary.name)
        self.path, self.tcp_port, self.http_port = self.folder / "koine.sock", 0, 0
        (self.folder / "token").touch(mode=0o600)
        (self.folder / "token").write_text(TOKEN)
        self._flags = flags
        self.start()

    def start(self):
        """The daemon picks its ports at first, and is given the same ones after a `kill`."""
        addresses = [f"unix:{self.path}", f"tcp:127.0.0.1:{self.tcp_port}", f"http:127.0.0.1:{self.http_port}"]
        command = [PROGRAMS / "koined", "--token-file=token", *(f"--listen={a}" for a in addresses), *self._flags]
        with open(self.folder / "log", "w") as log:
            self._process = subprocess.Popen(command, cwd=self.folder, stdout=log, stderr=log)
        self.tcp_port, self.http_port = (eventually(partial(self._port_of, kind), kind) for kind in ("tcp", "http"))

    def kill(self):
        self._process.kill()
        self._process.wait()

    def close(self):
        self.kill()
        self._temporary.cleanup()

    def _port_of(self, kind):
        log = (self.folder / "log").read_text()
        assert self._process.poll() is None, f"the daemon has ended:\n{log}"
        found = re.search(rf"listening on {kind}:127.0.0.1:(\d+)\D", log)
        return found and int(found[1])
