"""The `koine` module: the daemon's API, and the parts of it that are Python's own."""

import builtins
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType

from . import Proxy, Stopped, api, api_member, members
from .errors import ForeignError
from .markers import Block, Keywords, Live

_OWN = {
    "ref": Live,
    "kwargs": Keywords,
    "block": Block,
    "ForeignError": ForeignError,
    "Stopped": Stopped,
    "Proxy": Proxy,
}


def install(registry: Proxy) -> None:
    koine = sys.modules["koine"] = ModuleType("koine", "Reaches the other languages, the registry and the daemon.")
    vars(koine).update(
        _OWN,
        shared=registry,
        __spec__=ModuleSpec("koine", None),
        __getattr__=api_member,
        __dir__=lambda: sorted({*_OWN, *members(api())}),
    )
    vars(builtins).update(koine=koine, shared=registry)
