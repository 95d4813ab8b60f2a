"""The counterparts of other languages' classes that extend Python's. See "Extending a foreign class" in the manual."""

from _thread import _local
from collections.abc import Callable
from types import new_class
from typing import Any

from . import MISSING

_MARK = "_koine_counterpart"


class _Expected(_local):
    """The counterpart that this thread is instantiating, and the function that waits for its instance."""

    pair: tuple[type, Callable[[object], object]] | None = None


_expected = _Expected()


def _announce(half: object) -> None:
    if (pair := _expected.pair) is not None and type(half) is pair[0]:
        _expected.pair = None
        pair[1](half)


def constructor_for(kind: Any, receiver: Callable[[object], object]) -> Any:
    if not isinstance(kind, type) or _MARK not in vars(kind):
        return kind

    def construct(*arguments: object, **keywords: object) -> object:
        outer, _expected.pair = _expected.pair, (kind, receiver)
        try:
            half = kind(*arguments, **keywords)
            _announce(half)  # A metaclass need not call `__new__`.
            return half
        finally:
            _expected.pair = outer

    return construct


def _inherited_fallback(counterpart: type, half: object, name: str) -> Any:
    """What the base's own `__getattr__` gives."""
    fallback = getattr(super(counterpart, half), "__getattr__", None)
    try:
        return MISSING if fallback is None else fallback(name)
    except AttributeError:
        return MISSING


def derive(base: Any, subclass: dict[str, Any]) -> object:
    if not isinstance(base, type):
        return MISSING
    has, read, write = subclass["has"], subclass["read"], subclass["write"]

    def override(name: str) -> Callable[..., object]:
        def method(self: object, /, *arguments: object, **keywords: object) -> object:
            _announce(self)
            return read(self, name)(*arguments, **keywords)

        method.__name__, method.__qualname__ = name, f"{subclass['name']}.{name}"
        return method

    def accessor(name: str) -> property:
        return property(lambda self: read(self, name), lambda self, value: write(self, name, value))

    def allocate(kind: type, /, *arguments: object, **keywords: object) -> object:
        inherited: Any = base.__new__
        half = inherited(kind) if inherited is object.__new__ else inherited(kind, *arguments, **keywords)
        _announce(half)
        return half

    def find_elsewhere(self: object, name: str) -> object:
        _announce(self)
        if not name.startswith("__") and has(self, name):
            return read(self, name)
        if (found := _inherited_fallback(counterpart, self, name)) is MISSING:
            raise AttributeError(f"{counterpart.__name__!r} object has no attribute {name!r}", name=name, obj=self)
        return found

    members = {
        "__module__": "koine",
        "__new__": allocate,
        "__getattr__": find_elsewhere,
        **{name: override(name) for name in subclass["methods"]},
        **{name: accessor(name) for name in subclass["properties"]},
    }

    def fill(namespace: dict[str, object]) -> None:
        for name, member in members.items():
            namespace[name] = member

    counterpart = new_class(subclass["name"], (base,), exec_body=fill)
    # Not in the body, where a metaclass would take it for a field.
    type.__setattr__(counterpart, _MARK, True)
    return counterpart


def base_member(half: Any, name: str) -> object:
    counterpart = next((kind for kind in type(half).__mro__ if _MARK in vars(kind)), None)
    if counterpart is None:
        return MISSING
    base = super(counterpart, half)
    try:
        if name not in vars(counterpart):
            return base.__getattribute__(name)
        return vars(half)[name] if name in vars(half) else getattr(base, name)
    except AttributeError:
        return _inherited_fallback(counterpart, half, name)


def lineage(target: object, _: None) -> list[type]:
    return list((target if isinstance(target, type) else target.__class__).__mro__)
