"""Answers the file operators for Python's files. `foreign_files.py` is the other direction."""

import codecs
import errno
from collections.abc import Iterator
from typing import Any
from weakref import WeakKeyDictionary

# Bytes that are written to a text file may end in the middle of a character.
_decoders: WeakKeyDictionary[Any, codecs.IncrementalDecoder] = WeakKeyDictionary()


def _is_binary(file: object) -> bool:
    # The wrappers of `tempfile` and `codecs` derive from neither kind of file.
    return not hasattr(file, "encoding")


def _ready[Result](result: Result | None) -> Result:
    if result is None:
        raise BlockingIOError(errno.EAGAIN, "this non-blocking file is not ready")
    return result


def lines_of(file: Any) -> Iterator[Any]:
    """An iterator other than the file itself, so that a loop which ends early does not close it."""
    return (line for line in file)


def mode(file: Any, _: None) -> dict[str, bool]:
    abilities = {name: not file.closed and getattr(file, name)() for name in ("readable", "writable", "seekable")}
    return abilities | {"binary": _is_binary(file), "closed": file.closed}


def read(file: Any, size: int | None) -> object:
    if size is None:
        return _ready(file.read())
    # A pipe's `read` would wait for all of it.
    return _ready(file.read1(size) if hasattr(file, "read1") and not file.seekable() else file.read(size))


def read_line(file: Any, size: int | None) -> object:
    return _ready(file.readline() if size is None else file.readline(size))


def write(file: Any, data: str | bytes) -> None:
    if not _is_binary(file):
        if isinstance(data, bytes):
            data = _decoders.setdefault(file, codecs.getincrementaldecoder("utf-8")()).decode(data)
        file.write(data)
        return
    rest = data.encode() if isinstance(data, str) else data
    # A raw file may take only a part.
    while rest := rest[_ready(file.write(rest)) :]:
        pass


def seek(file: Any, place: list[int]) -> object:
    file.seek(*place)
    return file.tell()


def flush(file: Any, _: None) -> None:
    file.flush()
