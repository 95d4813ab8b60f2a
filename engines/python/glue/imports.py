"""Sees each import through: spares installed libraries from stops, and adapts a few once they have loaded."""

import importlib
import sys
from collections.abc import Callable
from functools import partial
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from . import call_spared, call_unspared, processes, threads

_machinery: Any = importlib._bootstrap
_stock_load = _machinery._load_unlocked


def _adapt_asyncio(asyncio: ModuleType) -> None:
    importlib.import_module(".asyncio_module", __package__).install()


_ADAPTERS: dict[str, Callable[[Any], None]] = {
    "asyncio": _adapt_asyncio,
    "concurrent.futures.thread": threads.adapt_executor,
    "multiprocessing": processes.adapt_multiprocessing,
    "multiprocessing.spawn": processes.adapt_spawn,
    "threading": threads.adapt_threading,
}
_INSTALLED = (sys.prefix, __file__.rpartition("/")[0])


def _load(spec: ModuleSpec) -> Any:
    origin = spec.origin or ""
    if spec.has_location and not origin.startswith(_INSTALLED) and "/site-packages/" not in origin:
        return call_unspared(_stock_load, spec)
    module = _stock_load(spec)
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
