"""Whole files, in parts that fit a message."""

import os
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from typing import IO, Any

PART_BYTES = 1 << 20

FilePath = str | os.PathLike[str]
Piece = str | bytes | bytearray | memoryview
FileData = Piece | IO[bytes] | IO[str] | Iterable[Piece]


class Upload:
    """Several parts go to a draft, which takes the file's place once it is whole."""

    def __init__(self, path: FilePath) -> None:
        self._path = os.fspath(path)
        self.draft: str | None = None

    def requests(self, data: FileData) -> Iterator[tuple[str, dict[str, Any]]]:
        parts = map(bytes, _parts_of(data))
        first, second = next(parts, b""), next(parts, None)
        if second is None:
            yield "file.write", {"path": self._path, "data": first}
            return
        self.draft = os.path.join(os.path.dirname(self._path), f".koine-{os.urandom(8).hex()}")
        size = 0
        for part in chain((first, second), parts):
            yield "file.write", {"path": self.draft, "data": part, "offset": size, "mode": 0o600}
            size += len(part)
        yield "file.move", {"path": self.draft, "to": self._path, "as_write": True}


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
