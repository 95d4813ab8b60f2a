"""A template: it loads libraries once, and each of its children then forgets what held only for the template."""

import _thread
import _warnings
import gc
import importlib
import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from . import bytecode, call_as_if_forking, ending, environment, other_copies, own_signals, search_path, sys_module
from .imports import spec_of

STARTING_ENVIRONMENT = dict(os.environ)
STARTING_FILTERS = list(_warnings.filters)

_preloaded: set[str] = set()

# What most children need, so that none has to load it for itself.
_WARM = (
    ".access",
    ".compiler",
    ".libraries",
    ".mirrors",
    ".operators",
    ".stand_in",
    ".sources",
    ".surplus",
    "linecache",
    "runpy",
    "weakref",
)


def _companions(name: str) -> list[str]:
    """What a library imports only when it runs. For pytest that is half the time of a short run."""
    if name != "pytest":
        return []
    return ["pdb", *(f"_pytest.{part}" for part in getattr(sys.modules.get("_pytest.config"), "default_plugins", ()))]


def preload(name: str) -> None:
    before = set(sys.modules)
    bytecode.install()
    try:
        with other_copies.noting_imports():
            __import__(name)
            for companion in _companions(name):
                __import__(companion)
    finally:
        bytecode.uninstall()
    _preloaded.update(sys.modules.keys() - before)


def loaded_files() -> list[bytes]:
    specs = filter(None, map(spec_of, sys.modules.copy().values()))
    files = {getattr(spec.loader, "archive", spec.origin) for spec in specs if spec.has_location}
    # A new file in one of these may hide a module that was loaded from a later one.
    folders = [folder for folder in sys.path if isinstance(folder, str) and os.path.isdir(folder)]
    files.update(folders, *map(search_path.path_files, folders))
    return [os.fsencode(os.path.abspath(file)) for file in files if isinstance(file, str)]


def forget_files(files: list[bytes]) -> None:
    gone = set(map(os.fsdecode, files))
    for name, module in sys.modules.copy().items():
        spec = spec_of(module)
        if spec is None or not spec.has_location or os.path.abspath(spec.origin or "") not in gone:
            continue
        del sys.modules[name]
        # `from package import name` would still find it there.
        package, _, member = name.rpartition(".")
        if package in sys.modules and vars(sys.modules[package]).get(member) is module:
            delattr(sys.modules[package], member)
        # Cached bytecode knows its source by size and whole seconds, which a quick edit may leave as they were.
        if spec.cached and spec.cached != spec.origin:
            with suppress(OSError):
                os.remove(spec.cached)
    importlib.invalidate_caches()


def _lost_threads() -> str | None:
    if not call_as_if_forking(_thread._count):
        return None
    threading = sys.modules.get("threading")
    others = [thread for thread in threading.enumerate() if thread is not threading.main_thread()] if threading else []
    names = ", ".join(thread.name for thread in others) or "one that `_thread` started"
    return f"a preloaded Python library has left threads running, which a fork would lose: {names}"


def freeze() -> str | None:
    """Gives the reason where it cannot."""
    if refusal := _lost_threads():
        return refusal
    for name in (*_WARM, *([".asyncio_module", ".promises"] if "asyncio" in sys.modules else [])):
        importlib.import_module(name, __package__)
    own_signals.record_stock_handlers()
    search_path.note_loaded_modules(_preloaded)
    other_copies.lay_tripwires(_preloaded)
    gc.collect()
    ending.before_freezing()
    gc.freeze()
    return None


def _renew_multiprocessing(process: Any) -> None:
    process.current_process().authkey = os.urandom(32)
    process.ORIGINAL_DIR = search_path.working_folder()


# What libraries work out once for a process. `random` sees to itself.
_RENEWALS: dict[str, Callable[[Any], object]] = {
    "logging": lambda logging: setattr(logging, "_startTime", time.time_ns()),
    "multiprocessing.process": _renew_multiprocessing,
    "numpy.random": lambda random: random.seed(),
    "tempfile": lambda tempfile: setattr(tempfile, "tempdir", None),
    "threading": lambda threading: threading.main_thread()._set_native_id(),
}


class _ForkWarning:
    """Filters out one warning of a fork among threads. They are the host's, and the child never needs them."""

    def match(self, message: str) -> bool:
        is_it = "is multi-threaded, use of fork" in message
        if is_it:
            _filters().remove(_FORK_FILTER)
        return is_it


_FORK_FILTER = ("ignore", _ForkWarning(), DeprecationWarning, None, 0)


def _filters() -> Any:
    return sys.modules.get("warnings", _warnings).filters


def _excuse_fork() -> None:
    filters = _filters()
    if _FORK_FILTER in filters:
        filters.remove(_FORK_FILTER)
    if not _thread._count():
        filters.insert(0, _FORK_FILTER)


def adopt_process() -> None:
    # `os.environ` is a view of this dictionary. The first of two entries with one name counts.
    variables = sys.modules["posix"].environ
    variables.clear()
    for entry in environment():
        name, sign, value = entry.partition(b"=")
        if sign:
            variables.setdefault(name, value)
    time.tzset()
    for folder, finder in sys.path_importer_cache.copy().items():
        if finder is None or not folder.startswith("/"):
            del sys.path_importer_cache[folder]
    for module, renew in _RENEWALS.items():
        if module in sys.modules:
            renew(sys.modules[module])
    os.register_at_fork(after_in_parent=_excuse_fork)
    other_copies.watch()
    # A child that waits has time for it. A program sets them up again.
    sys_module.join_streams()
