"""Whole files, in parts that fit a message."""

import os
from collections.abc import Iterable, Iterator
from functools import partial
from typing import IO, Any

PART_BYTES = 1 << 20

FilePath = str | os.PathLike[str]
Piece = str | bytes | bytearray | memoryview
FileData = Piece | IO[bytes] | IO[str] | Iterable[Piece]


def writes_of(path: FilePath, data: FileData) -> Iterator[dict[str, Any]]:
    """The parameters of each `file.write`. With no offset, the first replaces the file."""
    size = 0
    for part in _parts_of(data):
        yield {"path": os.fspath(path), "data": part} | ({"offset": size} if size else {})
        size += len(part)
    if not size:
        yield {"path": os.fspath(path), "data": b""}


def _parts_of(data: Any) -> Iterator[memoryview]:
    if isinstance(data, Piece):
        whole = memoryview(data.encode() if isinstance(data, str) else data).cast("B")
        yield from (whole[start : start + PART_BYTES] for start in range(0, len(whole), PART_BYTES))
    elif hasattr(data, "read"):
        yield from _parts_of(iter(partial(data.read, PART_BYTES), data.read(0)))
    elif isinstance(data, Iterable):
        for piece in data:
            yield from _parts_of(piece)
    else:
        raise TypeError(f"a file is written from text, bytes, an open file or pieces, not from {type(data).__name__}")
