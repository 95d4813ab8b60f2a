"""Observes an instance by moving it to a hidden subclass, which announces assignments and poses as its base."""

import copy
from types import SimpleNamespace
from typing import Any
from weakref import WeakValueDictionary

from . import call_announced, set_class
from .top_level import TopLevel

_IMMUTABLE_TYPE = 1 << 8
_assign_class = vars(object)["__class__"].__set__

# Both go by `id`: a hooked object is held by its observers, and a class by its hidden subclass.
_hooked_keys: dict[int, set[str]] = {}
_hidden_classes: WeakValueDictionary[int, type] = WeakValueDictionary()


class _Shield:
    """Comes between a hidden class and its base, so that the base's `__init_subclass__` never hears of it."""

    __slots__ = ()

    def __init_subclass__(cls) -> None:
        pass


del _Shield.__slots__


class _Hidden(type):
    """Makes `type(observed)` act as the original class does."""

    def mro(cls) -> list[type]:
        return [cls, _Shield, *cls.__bases__[0].__mro__]

    def __call__(cls, *arguments: Any, **keywords: Any) -> Any:
        return cls.__bases__[0](*arguments, **keywords)

    def __setattr__(cls, name: str, value: object) -> None:
        setattr(cls.__bases__[0], name, value)

    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, cls.__bases__[0])

    def __subclasscheck__(cls, subclass: type) -> bool:
        return cls.__bases__[0] in subclass.__mro__

    def __eq__(cls, other: object) -> bool:
        return other is cls or other is cls.__bases__[0]

    def __hash__(cls) -> int:
        return hash(cls.__bases__[0])


def _set_class(target: object, kind: type) -> None:
    (set_class if target.__class__ is SimpleNamespace else _assign_class)(target, kind)


def _write(target: Any, name: str, write: Any, *value: object) -> None:
    if name in _hooked_keys.get(id(target), ()) and name not in getattr(target.__class__, "koine_manual_keys", ()):
        call_announced(target, name, write, target, name, *value)
    else:
        write(target, name, *value)


def _overrides(original: Any) -> dict[str, object]:
    def assign(self: object, name: str, value: Any) -> None:
        if name == "__class__":
            _set_class(self, _hidden_class(value))
        else:
            _write(self, name, original.__setattr__, value)

    def delete(self: object, name: str) -> None:
        _write(self, name, original.__delattr__)

    def reduce(self: object, protocol: int) -> object:
        def reveal(parts: tuple[Any, ...]) -> tuple[Any, ...]:
            return tuple(original if part is type(self) else part for part in parts)

        recipe = original.__reduce_ex__(self, protocol)
        return recipe if isinstance(recipe, str) else (*reveal(recipe[:1]), reveal(recipe[1]), *recipe[2:])

    def equals(self: object, other: object) -> object:
        return original.__eq__(
            *(copy.copy(side) if isinstance(type(side), _Hidden) else side for side in (self, other))
        )

    overrides: dict[str, object] = {
        "__slots__": (),
        "__module__": original.__module__,
        "__qualname__": original.__qualname__,
        "__doc__": original.__doc__,
        "__class__": property(lambda self: original),
        "__setattr__": assign,
        "__delattr__": delete,
        "__reduce_ex__": reduce,
    }
    # `type(self) is type(other)` sees through any disguise, so such a method is shown copies.
    if "type" in getattr(getattr(original.__eq__, "__code__", None), "co_names", ()):
        overrides.update(__eq__=equals, __hash__=original.__hash__)
    if original is SimpleNamespace:
        overrides["__repr__"] = lambda self: original.__repr__(self).replace("SimpleNamespace", "namespace", 1)
    return overrides


def _hidden_class(original: type) -> type:
    hidden = _hidden_classes.get(id(original))
    if hidden is None:
        metaclass: Any = _Hidden if type(original) is type else type("_Hidden", (_Hidden, type(original)), {})
        hidden = type.__new__(metaclass, original.__name__, (original,), _overrides(original))
        type.__delattr__(hidden, "__slots__")
        _hidden_classes[id(original)] = hidden
    return hidden


def _refusal(target: object) -> str | None:
    kind = type(target)
    if kind is TopLevel:
        return "assignments to top-level names cannot be heard; keep the value in an instance or in `shared`"
    if isinstance(target, type):
        return "it is a class, not an instance"
    if kind.__flags__ & _IMMUTABLE_TYPE and kind is not SimpleNamespace:
        return "it is built in"
    if isinstance(target, tuple) or getattr(getattr(kind, "__dataclass_params__", None), "frozen", False):
        return "it is frozen"
    return None


def hook(target: object, key: str) -> str | None:
    """Gives the reason where it cannot."""
    if not isinstance(type(target), _Hidden):
        if refusal := _refusal(target):
            return refusal
        try:
            _set_class(target, _hidden_class(type(target)))
        except TypeError as error:
            return str(error)
    _hooked_keys.setdefault(id(target), set()).add(key)
    return None


def unhook(target: object, key: str) -> None:
    keys = _hooked_keys.get(id(target), set())
    keys.discard(key)
    if not keys and _hooked_keys.pop(id(target), None) is not None:
        _set_class(target, target.__class__)
