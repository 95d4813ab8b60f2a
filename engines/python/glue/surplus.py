"""How many positional arguments a callable takes, so that the rest can be dropped.

`inspect.signature` would cost a hundred times the call itself, and trusts a `__signature__` that may promise less than
the function accepts.
"""

import sys
from collections import namedtuple
from functools import lru_cache, partial
from types import FunctionType, MethodType
from typing import Any

from . import Proxy

_VARARGS, _VARKEYWORDS = 4, 8

# `names` are those of the positional parameters, or None where there may be any number.
_Shape = namedtuple("_Shape", ("names", "has_keywords"))
_OPEN = _Shape(None, False)
# The built-in classes that declare no signature.
_UNDECLARED = {int: "(x, base)", str: "(object, encoding, errors)", dict: "(items, **more)"}


def _after(shape: _Shape, taken: int) -> _Shape:
    return shape if shape.names is None else _Shape(shape.names[taken:], shape.has_keywords)


def _top_level_parts(text: str) -> list[str]:
    parts, depth, quote = [""], 0, ""
    for character in text:
        if quote:
            quote = "" if character == quote else quote
        elif character in "'\"":
            quote = character
        elif character == "," and depth == 0:
            parts.append("")
        else:
            depth += (character == "(") - (character == ")")
            parts[-1] += character
    return [part.strip() for part in parts]


@lru_cache(1024)
def _of_text(signature: object, is_bound: bool) -> _Shape:
    """From a `__text_signature__`."""
    if not isinstance(signature, str) or "[" in signature:
        return _OPEN
    names: list[str] = []
    for part in _top_level_parts(signature[1:-1]):
        if part == "*" or part.startswith("**"):
            return _Shape(tuple(names), True)
        if part.startswith("*"):
            return _OPEN
        if part not in ("", "/") and not (is_bound and part.startswith("$")):
            names.append(part.partition("=")[0])
    return _Shape(tuple(names), False)


def _of_function(function: FunctionType) -> _Shape:
    code = function.__code__
    names = code.co_varnames[: code.co_argcount]
    if not code.co_flags & _VARARGS:
        return _Shape(names, bool(code.co_kwonlyargcount or code.co_flags & _VARKEYWORDS))
    if "__wrapped__" not in vars(function):
        return _OPEN
    # A decorator with parameters of its own does not just pass its arguments on.
    inner = _shape(vars(function)["__wrapped__"])
    return inner if inner.names is not None and inner.names[: len(names)] == names else _OPEN


def _of_partial(function: partial[Any]) -> _Shape:
    shape = _after(_shape(function.func), sum(type(each).__name__ != "_PlaceholderType" for each in function.args))
    for place, name in enumerate(shape.names or ()):
        if name in function.keywords:
            return _Shape(shape.names[:place], True)
    return shape


def _of_class(kind: Any) -> _Shape:
    """Both `__new__` and `__init__` get every argument."""
    shapes = []
    for name in ("__new__", "__init__"):
        owner = next(base for base in kind.__mro__ if name in vars(base))
        if isinstance(method := getattr(owner, name), FunctionType):
            shapes.append(_after(_of_function(method), 1))
        elif owner is not object and not isinstance(kind.__init__, FunctionType):
            # A built-in `__new__` may leave the arguments to an `__init__` that overrides its class's.
            shapes.append(_of_text(_UNDECLARED.get(owner, owner.__text_signature__), True))
    return min(shapes, key=_count, default=_Shape((), False))


def _shape(callee: Any) -> _Shape:
    if isinstance(callee, FunctionType):
        return _of_function(callee)
    if isinstance(callee, MethodType):
        return _after(_shape(callee.__func__), 1)
    if isinstance(callee, Proxy) or not callable(callee):
        return _OPEN
    call = next(vars(base)["__call__"] for base in type(callee).__mro__ if "__call__" in vars(base))
    if isinstance(call, FunctionType):
        # A metaclass that takes only `*args`, as a singleton's does, passes them on.
        passes_on = isinstance(callee, type) and call.__code__.co_argcount == 1 and call.__code__.co_flags & _VARARGS
        return _of_class(callee) if passes_on else _after(_of_function(call), 1)
    if isinstance(callee, type):
        return _of_class(callee)
    if isinstance(callee, partial):
        return _of_partial(callee)
    if (wrapped := getattr(callee, "__wrapped__", None)) is not None:
        return _shape(wrapped)
    return _of_text(getattr(callee, "__text_signature__", None), hasattr(callee, "__self__"))


def _count(shape: _Shape) -> int:
    return sys.maxsize if shape.names is None else len(shape.names)


def capacity(callee: object) -> tuple[int, bool]:
    """That number, and whether it has parameters that only keywords can fill."""
    shape = _shape(callee)
    return _count(shape), shape.has_keywords
