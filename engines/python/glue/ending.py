"""The stock interpreter's last steps. This one is never finalised, since other threads may still be in it."""

import atexit
import gc
import io
import sys
from contextlib import suppress
from functools import partial
from itertools import takewhile
from operator import ne
from types import FunctionType, ModuleType
from typing import Any

from . import Stopped, abandon_top_levels, finalize, is_private, main_module
from .imports import is_installed, spec_of

_BUFFERS = (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom)

# The collector might close a file before the object that has yet to write to it.
_held_open: list[object] = []
# Those of a template, which the collector no longer lists.
_frozen_buffers: list[Any] = []
# A template's modules end here. Even to look at them would copy their pages.
_last_frozen_module: str | None = None


def join_threads() -> None:
    if threading := sys.modules.get("threading"):
        threading._shutdown()


def join_threads_unless_stopped() -> None:
    with suppress(Stopped):
        join_threads()


# The engine calls these itself, so that what they report shows no frame of the glue.
run_exit_hooks = atexit._run_exitfuncs
collect = gc.collect


def flush_buffers() -> list[Any]:
    """Gives those that write straight to a file."""
    direct = []
    for buffer in [value for value in gc.get_objects() if type(value) in _BUFFERS] + _frozen_buffers:
        with suppress(OSError, ValueError):
            buffer.flush()
            if type(getattr(getattr(buffer, "buffer", buffer), "raw", None)) is io.FileIO:
                direct.append(buffer)
    return direct


def before_freezing() -> None:
    global _last_frozen_module
    _last_frozen_module = next(reversed(sys.modules))
    _frozen_buffers.extend(filter(None, {*flush_buffers(), sys.__stdout__, sys.__stderr__}))


def take_own_modules() -> list[object]:
    """Unloads the program. The engine then drops the list, whose last item dies first."""
    _held_open.extend(flush_buffers())
    if not is_private():
        return []
    abandon_top_levels()
    if type(sys) is ModuleType:  # The process stands in for the stock interpreter.
        vars(sys).update({name: vars(sys).get(f"__{name}__") for name in ("stdin", "stdout", "stderr")})
        vars(sys).update(last_exc=None, last_value=None, last_traceback=None, is_finalizing=lambda: True)
    names = list(takewhile(partial(ne, _last_frozen_module), reversed(sys.modules)))
    own = [name for name in names if (spec := spec_of(sys.modules.get(name))) and not is_installed(spec)]
    return [*map(sys.modules.pop, own), main_module.release()]


def _has_own_finalizer(kind: type) -> bool:
    finalizer = next((vars(base)["__del__"] for base in kind.__mro__ if "__del__" in vars(base)), None)
    if finalizer is None or kind.__module__.partition(".")[0] in ("_io", "_koine", "asyncio"):
        return False
    return isinstance(finalizer, FunctionType) or issubclass(kind, io.IOBase)


def _finalise_survivors() -> None:
    """Those that a library, a thread or another language still holds."""
    everything = gc.get_objects()
    kinds = {key for key, kind in {id(type(v)): type(v) for v in everything}.items() if _has_own_finalizer(kind)}
    for value in everything:
        if id(type(value)) in kinds:
            finalize(value)


def finalise_the_rest() -> None:
    flush_buffers()
    _finalise_survivors()
    flush_buffers()
