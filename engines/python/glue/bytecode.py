"""Caches no bytecode of a file that has only just been written.

A cache knows its source by size and whole seconds, so it would hide another edit in the same second.
"""

import os
import time
from contextlib import suppress
from importlib.machinery import SourceFileLoader
from typing import Any

_Loader: Any = SourceFileLoader
_stock_cache = _Loader._cache_bytecode
_SETTLING_SECONDS = 2


def _cache_if_settled(loader: object, source: str, cache: str, data: bytes) -> None:
    with suppress(OSError):
        if abs(time.time() - os.stat(source).st_mtime) > _SETTLING_SECONDS:
            _stock_cache(loader, source, cache, data)


def install() -> None:
    _Loader._cache_bytecode = _cache_if_settled


def uninstall() -> None:
    _Loader._cache_bytecode = _stock_cache
