"""The `koine` module: the daemon's API, and the parts of it that are Python's own."""

import builtins
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from . import Proxy, Stopped, api, api_member, members, show
from .errors import ForeignError
from .managers import using
from .markers import Block, Keywords, Live


def _key(keys: tuple[object, ...]) -> object:
    if not keys:
        raise TypeError("a subscript needs a key")
    return keys[0] if len(keys) == 1 else keys


# The daemon's own two would get a slice as an object, since it has no form when it leaves Python.
def item(target: Any, /, *keys: object) -> Any:
    return target[_key(keys)]


def set_item(target: Any, /, *keys_and_value: object) -> None:
    target[_key(keys_and_value[:-1])] = keys_and_value[-1]


def display(*values: Any) -> None:
    """Shows each value to the client, with the pictures or markup that it offers."""
    for value in values:
        if hasattr(type(value), "_ipython_display_") and not hasattr(type(value), "_repr_mimebundle_"):
            value._ipython_display_()
        else:
            show(value)


_OWN = {
    "display": display,
    "ref": Live,
    "kwargs": Keywords,
    "block": Block,
    "item": item,
    "set_item": set_item,
    "using": using,
    "with": using,
    "ForeignError": ForeignError,
    "Stopped": Stopped,
    "Proxy": Proxy,
}


class _Koine(ModuleType):
    # A module's own lookup would make an AttributeError before each turn to the daemon.
    __getattribute__ = object.__getattribute__
    __getattr__: Any = api_member  # Being built in, it is not given `self`.

    def __dir__(self) -> list[str]:
        return sorted({*_OWN, *members(api())})


def withdraw() -> ModuleType:
    """For a program that has yet to ask for it."""
    for name in ("koine", "shared"):
        vars(builtins).pop(name, None)
    return sys.modules.pop("koine")


def install(registry: Proxy) -> None:
    koine = sys.modules["koine"] = _Koine("koine", "Reaches the other languages, the registry and the daemon.")
    vars(koine).update(_OWN, shared=registry, __spec__=ModuleSpec("koine", None))
    vars(builtins).update(koine=koine, shared=registry)
