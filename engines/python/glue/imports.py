"""Sees each import through: spares installed libraries from stops, and adapts a few once they have loaded."""

import importlib
import sys
from collections.abc import Callable
from functools import partial
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from . import asking, call_spared, call_unspared, processes, threads

_machinery: Any = importlib._bootstrap
_stock_load = _machinery._load_unlocked


def _lazily(glue: str, function: str) -> Callable[[ModuleType], None]:
    return lambda module: getattr(importlib.import_module(f".{glue}", __package__), function)(module)


type Adapters = dict[str, Callable[[Any], None]]

# For any code that uses `koine`.
BRIDGE: Adapters = {
    "concurrent.futures.thread": threads.adapt_executor,
    "json.encoder": _lazily("libraries", "adapt_json"),
    "pandas.io.json._json": _lazily("libraries", "adapt_pandas_json"),
    "pprint": _lazily("libraries", "adapt_pprint"),
    "threading": threads.adapt_threading,
    "yaml.representer": _lazily("libraries", "adapt_yaml"),
    **dict.fromkeys(("msgpack", "orjson", "simplejson", "ujson"), _lazily("libraries", "adapt_serializer")),
}
# For evaluated code.
WORKSPACE: Adapters = BRIDGE | {
    "asyncio": _lazily("asyncio_module", "install"),
    "getpass": asking.adapt_getpass,
    "inspect": _lazily("sources", "adapt_inspect"),
    "matplotlib": _lazily("displays", "adapt_matplotlib"),
    "matplotlib.figure": _lazily("displays", "adapt_figure"),
    "matplotlib.pyplot": _lazily("displays", "adapt_pyplot"),
    "multiprocessing": processes.adapt_multiprocessing,
    "multiprocessing.spawn": processes.adapt_spawn,
    "pdb": asking.adapt_pdb,
    **dict.fromkeys(("IPython.core.display_functions", "IPython.display"), _lazily("displays", "adapt_ipython")),
}
# Where the process is the daemon's.
DAEMON: Adapters = WORKSPACE | {"faulthandler": _lazily("faulthandler_module", "install")}

_adapters: Adapters = {}
_INSTALLED = (sys.prefix, __file__.rpartition("/")[0])


def spec_of(module: object) -> ModuleSpec | None:
    # Reading an attribute would load a lazy module.
    spec = object.__getattribute__(module, "__dict__").get("__spec__") if issubclass(type(module), ModuleType) else None
    return spec if isinstance(spec, ModuleSpec) else None


def is_installed(spec: ModuleSpec) -> bool:
    origin = spec.origin or ""
    return not spec.has_location or origin.startswith(_INSTALLED) or "/site-packages/" in origin


def _load(spec: ModuleSpec) -> Any:
    module = _stock_load(spec) if is_installed(spec) else call_unspared(_stock_load, spec)
    if adapt := _adapters.get(spec.name):
        adapt(module)
    return module


def install(adapters: Adapters) -> None:
    _adapters.update(adapters)
    # Tracebacks and warnings leave out the frames of this file name.
    _load.__code__ = _load.__code__.replace(co_filename=_stock_load.__code__.co_filename)
    _machinery._load_unlocked = _load
    # These two hold a module's lock, which a stop would leave held.
    for name in ("_find_and_load", "_lock_unlock_module"):
        setattr(_machinery, name, partial(call_spared, getattr(_machinery, name)))
    for name, adapt in adapters.items():
        if name in sys.modules:
            adapt(sys.modules[name])
