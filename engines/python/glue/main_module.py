"""`sys.modules["__main__"]`, through which pickle, dataclasses and unittest find a script's names."""

import builtins
import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

from . import MISSING, current_globals, thaw

# For a thread that runs for no workspace, or for one that has run no Python.
_nobodys: dict[str, Any] = {"__name__": "__main__", "__spec__": None, "__builtins__": builtins}


def main_globals() -> dict[str, Any]:
    return current_globals() or _nobodys


def folder_of(script: str) -> str:
    """Where its neighbours are: beside the file itself, and not beside a link to it."""
    return os.path.dirname(os.path.realpath(script))


class MainModule(ModuleType):
    """Shows each workspace its own top level."""

    def __getattribute__(self, name: str) -> Any:
        top = main_globals()
        if name == "__dict__":
            return top
        found = top.get(name, MISSING)
        return super().__getattribute__(name) if found is MISSING else found

    def __setattr__(self, name: str, value: object) -> None:
        main_globals()[name] = value

    def __delattr__(self, name: str) -> None:
        if main_globals().pop(name, MISSING) is MISSING:
            raise AttributeError(name)

    def __dir__(self) -> list[str]:
        return list(main_globals())


class NeighbourFinder:
    """Finds the modules beside the running script, or with no file in the working directory.

    It comes last, since modules are the whole process's: one script's `random.py` must not become everyone's.
    """

    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None = None, target: object = None) -> ModuleSpec | None:
        top = None if path is not None else current_globals()
        if top is None:
            return None
        folder = folder_of(top["__file__"]) if "__file__" in top else ""
        return PathFinder.find_spec(name, [folder])


_every_workspaces = MainModule("__main__")
# The interpreter's own, until some top level has it.
_vacant = [sys.modules["__main__"]]
_occupied: list[ModuleType] = []


def occupy(names: dict[str, Any]) -> dict[str, Any]:
    """Gives the real top level with these names in it. A second workspace gets only `names`, and ends that state."""
    if not _vacant:
        release()
        return names
    module = sys.modules["__main__"] = _vacant.pop()
    _occupied.append(module)
    # A template's objects are never collected, and these two must be when the program ends.
    thaw(module)
    thaw(vars(module))
    vars(module).update(names)
    return vars(module)


def real_globals() -> dict[str, Any]:
    return vars(_occupied[0]) if _occupied else _nobodys


def release(top: dict[str, Any] | None = None) -> ModuleType | None:
    """Gives up the real top level, unless `top` is another."""
    if not _occupied or (top is not None and top is not vars(_occupied[0])):
        return None
    sys.modules["__main__"] = _every_workspaces
    return _occupied.pop()


def install() -> None:
    sys.modules["__main__"] = _every_workspaces
    sys.meta_path.append(NeighbourFinder())
