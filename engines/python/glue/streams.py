"""The standard streams. All workspaces share them, so no script can close or alter them."""

import io
import os
from collections.abc import Buffer
from functools import cache
from typing import Any

from . import asking, is_private, takes_input, write


@cache
def _input() -> io.BufferedReader:
    """Empty, unless the process has a command's. Made late, since it remembers what kind of file that is."""
    return io.BufferedReader(io.FileIO(0, closefd=False))


class _Channel(io.BufferedIOBase):
    """Hands each write to the request that made it, and so buffers nothing."""

    def __init__(self, descriptor: int, name: str) -> None:
        self._descriptor = descriptor
        self.name = name
        self.mode = "wb" if descriptor else "rb"

    def fileno(self) -> int:
        return self._descriptor

    def isatty(self) -> bool:
        return is_private() and os.isatty(self._descriptor)

    def readable(self) -> bool:
        return self._descriptor == 0

    def writable(self) -> bool:
        return self._descriptor != 0

    def read(self, size: int | None = -1, /) -> bytes:
        return asking.read(size) if takes_input() else _input().read(size)

    def read1(self, size: int = -1, /) -> bytes:
        return asking.read_some(size) if takes_input() else _input().read1(size)

    def readline(self, size: int | None = -1, /) -> bytes:
        return asking.read_line(size) if takes_input() else _input().readline(size)

    def write(self, data: Buffer, /) -> int:
        chunk = data if type(data) is bytes else bytes(memoryview(data))
        write(self._descriptor, chunk)
        return len(chunk)

    def close(self) -> None:
        """Leaves it open."""


class _Stream(io.TextIOWrapper):
    def close(self) -> None:
        """Leaves it open."""

    def reconfigure(self, **settings: Any) -> None:
        """Leaves it unbuffered UTF-8."""

    def detach(self) -> Any:
        return self.buffer


class _Input(_Stream):
    """Keeps a client's text out of the wrapper's buffer, where another workspace would find it."""

    def reconfigure(self, **settings: Any) -> None:
        if takes_input():
            asking.reconfigure(self.buffer, settings)

    def read(self, size: int | None = -1, /) -> str:
        return asking.read_text(size) if takes_input() else super().read(size)

    def readline(self, size: int = -1, /) -> str:  # type: ignore[override]
        return asking.read_text_line(size) if takes_input() else super().readline(size)


_SETTINGS: Any = {"encoding": "utf-8", "errors": "backslashreplace", "newline": "\n", "write_through": True}


def standard_stream(descriptor: int, name: str) -> io.TextIOWrapper:
    channel: Any = _Channel(descriptor, f"<{name}>")
    return (_Stream if descriptor else _Input)(channel, **_SETTINGS)


def join(stock: Any, own: io.TextIOWrapper) -> None:
    """Sends an interpreter's own stream the same way. A preloaded library may hold it, as a logging handler does."""
    if stock is not None:
        stock.__init__(own.buffer, **_SETTINGS)
