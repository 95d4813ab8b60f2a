"""The daemon that a kernel works in: a running one, or a private one that ends when its one socket closes."""

import contextlib
import socket
import ssl
import subprocess
from pathlib import Path

from koine_client import AsyncClient, ConnectionFailed, connect_async
from koine_client.address import Endpoint

# Native code that ignores an interrupt past --give-up-ms costs the notebook its names, so it gets longer than a job.
# Warnings are about the notebook, which is shown them itself.
_PRIVATE_FLAGS = ["--give-up-ms=20000", "--log-level=error"]
_LAST_WORDS_SECONDS = 2


class Daemon:
    def __init__(self, command: list[str], address: str | None, token_file: str | None, ca_file: str | None) -> None:
        self._command = command
        self._address = address
        self._token_file = token_file
        self._ca_file = ca_file
        self._process: subprocess.Popen[bytes] | None = None
        self._socket: socket.socket | None = None
        self.is_local = address is None or address.startswith("unix:")
        self.needs_token = not self.is_local

    def check(self) -> None:
        """Raises what is wrong with the options, and reaches no running daemon."""
        if self._address:
            Endpoint(self._address, self._token() or "", self._tls(), heartbeat=0)
        elif self._command[1:]:
            checked = subprocess.run([*self._command, "--check-config"], capture_output=True, text=True)
            if checked.returncode:
                raise ValueError(checked.stderr.strip())

    def start_if_private(self) -> None:
        if self._address or self._socket:
            return
        self.wait_if_private()
        self._socket, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                [*self._command, f"--private-fd={theirs.fileno()}", *_PRIVATE_FLAGS],
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                # Jupyter interrupts the kernel's whole process group.
                start_new_session=True,
            )

    def wait_if_private(self) -> None:
        """Once its client is closed."""
        if self._process:
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(_LAST_WORDS_SECONDS)

    async def connect(self) -> AsyncClient:
        if self._address:
            return await connect_async(self._address, token=self._token(), tls=self._tls())
        self.start_if_private()
        ours, self._socket = self._socket, None
        try:
            return await connect_async(ours)
        except ConnectionFailed:
            raise ConnectionFailed("the private daemon did not start; Jupyter's log says why") from None

    def _token(self) -> str | None:
        if not self._token_file:
            return None
        lines = Path(self._token_file).read_text(encoding="utf-8-sig", errors="replace").strip().splitlines()
        if len(lines) != 1:
            raise ValueError(f"{self._token_file} must hold only a token, on one line")
        return lines[0] if self.needs_token else None

    def _tls(self) -> ssl.SSLContext | None:
        try:
            return ssl.create_default_context(cafile=self._ca_file) if self._ca_file else None
        except OSError as error:
            raise ValueError(f"cannot read certificates from {self._ca_file}: {error.strerror}") from None
