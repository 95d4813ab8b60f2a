"""Sees each import through: spares installed libraries from stops, and adapts a few once they have loaded."""

import importlib
import sys
from collections.abc import Callable
from functools import partial
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from . import call_spared, call_unspared, processes, streams, threads

_machinery: Any = importlib._bootstrap
_stock_load = _machinery._load_unlocked


def _lazily(glue: str, function: str) -> Callable[[ModuleType], None]:
    return lambda module: getattr(importlib.import_module(f".{glue}", __package__), function)(module)


_ADAPTERS: dict[str, Callable[[Any], None]] = {
    "asyncio": _lazily("asyncio_module", "install"),
    "concurrent.futures.thread": threads.adapt_executor,
    "faulthandler": _lazily("faulthandler_module", "install"),
    "json.encoder": _lazily("libraries", "adapt_json"),
    "multiprocessing": processes.adapt_multiprocessing,
    "multiprocessing.spawn": processes.adapt_spawn,
    "pandas._libs.json": _lazily("libraries", "adapt_pandas_json"),
    "pdb": streams.adapt_pdb,
    "pprint": _lazily("libraries", "adapt_pprint"),
    "threading": threads.adapt_threading,
    "yaml.representer": _lazily("libraries", "adapt_yaml"),
    **dict.fromkeys(("msgpack", "orjson", "simplejson", "ujson"), _lazily("libraries", "adapt_serializer")),
}
_INSTALLED = (sys.prefix, __file__.rpartition("/")[0])


def is_installed(spec: ModuleSpec) -> bool:
    origin = spec.origin or ""
    return not spec.has_location or origin.startswith(_INSTALLED) or "/site-packages/" in origin


def _load(spec: ModuleSpec) -> Any:
    module = _stock_load(spec) if is_installed(spec) else call_unspared(_stock_load, spec)
    if adapt := _ADAPTERS.get(spec.name):
        adapt(module)
    return module


def install() -> None:
    # Tracebacks and warnings leave out the frames of this file name.
    _load.__code__ = _load.__code__.replace(co_filename=_stock_load.__code__.co_filename)
    _machinery._load_unlocked = _load
    # These two hold a module's lock, which a stop would leave held.
    for name in ("_find_and_load", "_lock_unlock_module"):
        setattr(_machinery, name, partial(call_spared, getattr(_machinery, name)))
    for name, adapt in _ADAPTERS.items():
        if name in sys.modules:
            adapt(sys.modules[name])
