"""`faulthandler` for one workspace. The stock one takes the daemon's signal handlers, and its timer ends it."""

import _signal  # type: ignore[import-not-found]
import sys
from faulthandler import dump_traceback
from functools import partial
from types import ModuleType
from typing import Any

from . import end_request, workspace_state
from .overrides import override
from .signals import die_of

_FATAL = (_signal.SIGSEGV, _signal.SIGFPE, _signal.SIGABRT, _signal.SIGBUS, _signal.SIGILL)


def _enable(file: object = None, all_threads: bool = True, c_stack: bool = True) -> None:
    workspace_state(True)["faulthandler"] = True


def _disable() -> object:
    return workspace_state(True).pop("faulthandler", False)


def _register(signum: int, file: Any = None, all_threads: bool = True, chain: bool = False) -> None:
    if signum in _FATAL:
        raise RuntimeError(f"signal {signum:d} cannot be registered, use enable() instead")
    _signal.getsignal(signum)  # It checks the number.
    workspace_state(True)["dump", signum] = partial(dump_traceback, file or sys.stderr, all_threads), chain


def _unregister(signum: int, /) -> bool:
    return workspace_state(True).pop(("dump", signum), None) is not None


def _cancel_dump() -> None:
    if cancel := workspace_state(True).pop("cancel_dump", None):
        cancel()


def _dump_later(timeout: float, repeat: bool = False, file: Any = None, exit: bool = False) -> None:
    import threading
    from datetime import timedelta

    if timeout <= 0:
        raise ValueError("timeout must be greater than 0")
    target = file or sys.stderr
    descriptor = target if isinstance(target, int) else target.fileno()
    cancelled = threading.Event()

    def watch() -> None:
        while not cancelled.wait(timeout):
            with open(descriptor, "w", closefd=False) as heading:
                heading.write(f"Timeout ({timedelta(seconds=timeout)})!\n")
            dump_traceback(target)
            if exit:
                end_request(1)
            if not repeat:
                return

    _cancel_dump()
    workspace_state(True)["cancel_dump"] = cancelled.set
    threading.Thread(target=watch, name="faulthandler", daemon=True).start()


def install(faulthandler: ModuleType) -> None:
    override(
        faulthandler,
        enable=_enable,
        disable=_disable,
        is_enabled=lambda: "faulthandler" in workspace_state(True),
        register=_register,
        unregister=_unregister,
        dump_traceback_later=_dump_later,
        cancel_dump_traceback_later=_cancel_dump,
        _sigsegv=lambda release_gil=False: die_of(_signal.SIGSEGV),
        _sigabrt=lambda: die_of(_signal.SIGABRT),
        _sigfpe=lambda: die_of(_signal.SIGFPE),
    )
