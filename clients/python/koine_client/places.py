"""Places: a path under a remote object, a language's top level, or the registry."""

from dataclasses import dataclass, replace
from typing import Any

from .handles import Handle


@dataclass(frozen=True)
class Earlier:
    """The result of an earlier request in the same batch."""

    request: int


@dataclass(frozen=True)
class Place:
    target: Handle | Earlier | None = None
    language: str | None = None
    path: tuple[Any, ...] = ()

    def child(self, *keys: Any) -> "Place":
        return replace(self, path=self.path + keys)

    def __str__(self) -> str:
        root = f"{self.target.language} {self.target.type}" if isinstance(self.target, Handle) else self.language
        return ".".join(map(str, [root or "shared", *self.path]))


class Remote:
    """What stands for something in the daemon. Its one name is unlikely to hide a remote member."""

    _koine_place: Place


Where = str | list[Any] | tuple[Any, ...] | Place | Remote


def place_of(where: Where) -> Place:
    if isinstance(where, Place):
        return where
    if isinstance(where, Remote):
        return where._koine_place
    if isinstance(where, str):
        return Place(path=tuple(where.split(".")) if where else ())
    if isinstance(where, list | tuple):
        return Place(path=tuple(where))
    raise TypeError(f"a place is a dotted string, a list of keys or a proxy, not {type(where).__name__}")


def at(root: Where, path: str | list[Any] | tuple[Any, ...]) -> Place:
    """The place at `path` under a proxy, a scope or a batch's member. Nothing is sent."""
    return place_of(root).child(*place_of(path).path)
