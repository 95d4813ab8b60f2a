"""A daemon with a state file, which a test may stop and start."""

import json
import subprocess
import unittest
from typing import Any

from support import KOINED, PATIENCE, Client, Daemon

UNAVAILABLE = -32010


class StoredDaemon(Daemon):
    def __init__(self, *flags: str, config: str = "") -> None:
        super().__init__(config, ["--engines=python", "--state-file=state.db"])
        self.state = self.folder / "state.db"
        self._usual = self._command
        self.use_flags(*flags)

    def use_flags(self, *flags: str) -> None:
        """From the next start on."""
        self._command = [*self._usual, *flags]

    def stop(self) -> int:
        assert self.process is not None
        self.process.terminate()
        return self.process.wait(PATIENCE)

    def state_files(self) -> dict[str, bytes]:
        return {path.name: path.read_bytes() for path in self.folder.glob("state.db*")}

    def refusal_to_start(self) -> str:
        """What another daemon says of the same state file."""
        command = [str(KOINED), f"--listen=unix:{self.folder}/other", "--engines=python", f"--state-file={self.state}"]
        done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
        assert done.returncode == 1, done
        return done.stderr


class StoredCase(unittest.TestCase):
    daemon: StoredDaemon
    client: Client

    def prepare(self, *flags: str, config: str = "") -> None:
        self.daemon = StoredDaemon(*flags, config=config)
        self.addCleanup(self.daemon.close)

    def begin(self, *flags: str) -> None:
        self.prepare(*flags)
        self.start()

    def start(self) -> None:
        self.daemon.start()
        self.client = self.connect()

    def crash_and_start(self) -> None:
        self.daemon.kill()
        self.start()

    def connect(self) -> Client:
        client = Client(self.daemon.path)
        self.addCleanup(client.close)
        return client

    def python(self, code: str) -> Any:
        return self.client.ask("evaluate", language="python", code=code)

    def assert_exact(self, found: Any, expected: Any) -> None:
        """Key order counts, and 1 is not 1.0."""
        self.assertEqual(json.dumps(found), json.dumps(expected))
