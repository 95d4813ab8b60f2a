"""Lets `inspect` find the source of evaluated code, which has no file."""

import io
from collections.abc import Iterator
from functools import wraps
from types import CodeType, FrameType, FunctionType, MethodType, TracebackType
from typing import Any

from . import source_of, workspace_state
from .main_module import main_globals


def _bodies(kind: type) -> Iterator[CodeType]:
    """Code that was compiled with the class. Its own body is dropped once it has run."""
    for member in vars(kind).values():
        function = member.fget if isinstance(member, property) else member
        function = function.__func__ if isinstance(function, (classmethod, staticmethod)) else function
        if isinstance(function, FunctionType) and function.__code__.co_qualname.startswith(f"{kind.__qualname__}."):
            yield function.__code__
    # The latest class of that name is this one, unless the name now stands for another.
    if kind.__module__ == "__main__" and main_globals().get(kind.__qualname__, kind) is kind:
        body = (workspace_state(False) or {}).get("classes", {}).get(kind.__qualname__)
        if body is not None and body.co_firstlineno == vars(kind)["__firstlineno__"]:
            yield body


def _place(thing: object) -> tuple[str | None, int]:
    """The text of the program that defined it, and its first line."""
    match thing:
        case type() if "__firstlineno__" in vars(thing):
            return next(filter(None, map(source_of, _bodies(thing))), None), vars(thing)["__firstlineno__"]
        case (
            MethodType(__func__=inner)
            | FunctionType(__code__=inner)
            | TracebackType(tb_frame=inner)
            | FrameType(f_code=inner)
        ):
            return _place(inner)
        case CodeType():
            return source_of(thing), thing.co_firstlineno
    return None, 0


def _lines(source: str) -> list[str]:
    return io.StringIO(source.removeprefix("\ufeff").removesuffix("\n") + "\n", newline=None).readlines()


def lines_of(code: CodeType) -> list[str] | None:
    source = source_of(code)
    return None if source is None else _lines(source)


def adapt_inspect(inspect: Any) -> None:
    stock = inspect.findsource

    @wraps(stock)
    def findsource(object: object) -> Any:
        source, line = _place(object)
        return stock(object) if source is None else (_lines(source), line - 1)

    inspect.findsource = findsource
