"""Gives another language's files and paths the protocols that Python's libraries expect."""

import io
import operator
from collections.abc import Buffer, Callable, Iterable
from functools import wraps
from typing import Any, Self

from . import MEMBER, MISSING, Proxy, close, get, operate


class ForeignPath(Proxy):
    __slots__ = ()

    def __fspath__(self) -> Any:
        return operate(self, "path_text")


def _ask(file: Proxy, name: str, operand: object = None) -> Any:
    answer = operate(file, name, operand)
    if answer is MISSING:
        raise io.UnsupportedOperation(name.removeprefix("file_"))
    return answer


def _limit(size: int | None) -> int | None:
    return None if size is None or size < 0 else operator.index(size)


def _or_owners(*types: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Leaves to the owner's method of the same name the calls that only it understands, such as `readline("--")`."""

    def decorate(method: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(method)
        def choose(self: Proxy, *arguments: object, **keywords: object) -> Any:
            fits = not keywords and len(arguments) <= len(types) and all(map(isinstance, arguments, types))
            owners = MISSING if fits else get(self, method.__name__, MEMBER)
            return method(self, *arguments, **keywords) if owners is MISSING else owners(*arguments, **keywords)

        return choose

    return decorate


class ForeignFile(Proxy):
    __slots__ = ()

    def readable(self) -> Any:
        return _ask(self, "file_mode")["readable"]

    def writable(self) -> Any:
        return _ask(self, "file_mode")["writable"]

    def seekable(self) -> Any:
        return _ask(self, "file_mode")["seekable"]

    @property
    def closed(self) -> Any:
        return _ask(self, "file_mode")["closed"]

    @property
    def mode(self) -> str:
        """Libraries look for the "b" in it."""
        mode = _ask(self, "file_mode")
        access = ("r+" if mode["readable"] else "w") if mode["writable"] else "r"
        return f"{access}b" if mode["binary"] else access

    @_or_owners(int | None)
    def read(self, size: int | None = -1, /) -> Any:
        limit = _limit(size)
        parts = [_ask(self, "file_read", limit)]
        while limit is not None and parts[-1] and (limit := limit - len(parts[-1])) > 0:
            parts.append(_ask(self, "file_read", limit))
        return parts[0][:0].join(parts)

    def read1(self, size: int = -1, /) -> Any:
        return _ask(self, "file_read", io.DEFAULT_BUFFER_SIZE if size < 0 else size)

    def readinto(self, buffer: Buffer, /) -> int:
        room = memoryview(buffer).cast("B")
        data = self.read(len(room))
        room[: len(data)] = data
        return len(data)

    @_or_owners(int | None)
    def readline(self, size: int | None = -1, /) -> Any:
        return _ask(self, "file_read_line", _limit(size))

    @_or_owners()
    def readlines(self) -> list[Any]:
        return list(self)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        if line := _ask(self, "file_read_line"):
            return line
        raise StopIteration

    @_or_owners(str | Buffer)
    def write(self, data: str | Buffer, /) -> int:
        whole = data if isinstance(data, str) else bytes(memoryview(data))
        _ask(self, "file_write", whole)
        return len(whole)

    def writelines(self, lines: Iterable[str | Buffer], /) -> None:
        for line in lines:
            self.write(line)

    @_or_owners(int, int)
    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> Any:
        return _ask(self, "file_seek", [offset, whence])

    def tell(self) -> Any:
        return _ask(self, "file_seek", [0, io.SEEK_CUR])

    def flush(self) -> None:
        operate(self, "file_flush")

    def close(self) -> None:
        close(self)


io.IOBase.register(ForeignFile)
