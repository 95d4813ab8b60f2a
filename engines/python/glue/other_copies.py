"""Gives a program its own copy of a preloaded module, where its search path has one by the time it imports it.

An import of a loaded module runs no hook. It only asks whether `__spec__._initializing` is true, and then starts
again if the module has left `sys.modules`. So each preloaded module has a tripwire there until its first import.
"""

import builtins
import importlib
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

from . import search_path
from .imports import spec_of

_machinery: Any = importlib._bootstrap

# These go by top-level name: what each imported as it loaded, and its modules.
_imported_by: dict[str, set[str]] = {}
_members: dict[str, dict[str, object]] = {}
# Those that the stock interpreter would have loaded by now, and the files that have taken the place of some.
_settled: set[str] = set()
_replaced: dict[str, str] = {}
_is_watching = False


def _top(name: str) -> str:
    return name.partition(".")[0]


def _note_import(name: str) -> None:
    frame: FrameType | None = sys._getframe()
    while frame and not (frame.f_code.co_name == "<module>" and frame.f_globals.get("__spec__")):
        frame = frame.f_back
    if frame:
        _imported_by.setdefault(_top(frame.f_globals["__spec__"].name), set()).add(_top(name))


@contextmanager
def _noting(owner: object, function: str) -> Iterator[None]:
    stock: Callable[..., object] = getattr(owner, function)

    def noted(name: str, *rest: Any, **options: Any) -> object:
        level = rest[3] if len(rest) > 3 else options.get("level")
        if not level and not _is_watching:
            _note_import(name)
        return stock(name, *rest, **options)

    # Warnings leave out the frames of this file name.
    noted.__code__ = noted.__code__.replace(co_filename=_machinery._gcd_import.__code__.co_filename)
    setattr(owner, function, noted)
    try:
        yield
    finally:
        if getattr(owner, function) is noted:
            setattr(owner, function, stock)


@contextmanager
def noting_imports() -> Iterator[None]:
    with _noting(builtins, "__import__"), _noting(_machinery, "_find_and_load"):
        yield


def _brought_by(top: str) -> set[str]:
    """Itself, and what else its import would load now."""
    found, pending = {top}, [top]
    while pending:
        more = (_imported_by.get(pending.pop(), set()) & _members.keys()) - _settled - found
        found |= more
        pending += more
    return found


def _settle(top: str) -> None:
    names = _brought_by(top)
    copies = _replaced | search_path.copies_now(names)
    if top in copies:
        for name, module in _members[top].items():
            if sys.modules.get(name) is module:
                sys.modules.pop(name, None)
        _replaced[top] = copies[top]
    elif held := names & copies.keys():
        name = min(held)
        raise ImportError(
            f"the program would import {copies[name]}, but the preloaded {top} holds "
            f"{search_path.loaded_place(name)}: take {top} out of the template's `preload`",
            name=top,
        )
    else:
        _settled.update(names)


class _Tripwire:
    def __init__(self, name: str) -> None:
        self._name = name

    def __bool__(self) -> bool:
        if not _is_watching:
            return False
        top = _top(self._name)
        if top not in _settled and top not in _replaced:
            _settle(top)
        module: Any = _members[top][self._name]
        module.__spec__._initializing = False
        if top in _replaced and sys._getframe(1).f_code is _machinery._find_and_load_unlocked.__code__:
            # A submodule is wanted, and the caller has taken the old package's folders already.
            folders = getattr(importlib.import_module(self._name), "__path__", [])
            if isinstance(module.__path__, list):
                module.__path__[:] = folders
        return False


def lay_tripwires(preloaded: set[str]) -> None:
    for name in preloaded:
        if _top(name) in preloaded and (module := sys.modules.get(name)) is not None:
            _members.setdefault(_top(name), {})[name] = module
            if (spec := spec_of(module)) and spec.name == name:
                vars(spec)["_initializing"] = _Tripwire(name)


def watch() -> None:
    global _is_watching
    _is_watching = True
