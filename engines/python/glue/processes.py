"""Keeps signals the daemon's, and makes a forked child an ordinary Python process."""

import _signal  # type: ignore[import-not-found]
import os
import sys
from typing import Any

from . import log_warning, workspace_state

_stock = {name: getattr(_signal, name) for name in ("signal", "getsignal", "set_wakeup_fd", "alarm", "setitimer")}


def _get_handler(number: int) -> object:
    stock = _stock["getsignal"](number) or _signal.SIG_DFL
    return workspace_state(True).get(("signal", number), stock)


def _note_handler(number: int, handler: object) -> object:
    before = _get_handler(number)
    workspace_state(True)["signal", number] = handler
    if callable(handler) and handler is not _signal.default_int_handler:
        log_warning(f"a Python handler for signal {number} will never run: signals are the daemon's")
    return before


def _refuse_timer(seconds: float) -> int:
    if seconds:
        raise OSError("signals are the daemon's, so a script cannot set an alarm: use timeout_ms or threading.Timer")
    return 0


_IN_DAEMON = {
    "signal": _note_handler,
    "getsignal": _get_handler,
    "set_wakeup_fd": lambda descriptor, **options: -1,
    "alarm": _refuse_timer,
    "setitimer": lambda which, seconds, interval=0.0: (_refuse_timer(seconds), 0),
}


def _become_child() -> None:
    vars(_signal).update(_stock)
    if signal := sys.modules.get("signal"):
        vars(signal).update({name: function for name, function in _stock.items() if "signal" not in name})
    _signal.signal(_signal.SIGINT, _signal.default_int_handler)
    for number in (_signal.SIGTERM, _signal.SIGHUP, _signal.SIGALRM, _signal.SIGUSR1, _signal.SIGUSR2):
        _signal.signal(number, _signal.SIG_DFL)
    _signal.pthread_sigmask(_signal.SIG_SETMASK, ())


def adapt_multiprocessing(multiprocessing: Any) -> None:
    """Only a fork gives a child the functions of evaluated code, which no file holds."""
    default = multiprocessing.context._default_context
    default._default_context = default.get_context("fork")


def adapt_spawn(spawn: Any) -> None:
    """A spawned child runs the script's file again, so that must be Python, and its neighbours must be found."""
    stock_prepare = spawn.get_preparation_data

    def prepare(name: str) -> dict[str, Any]:
        data: dict[str, Any] = stock_prepare(name)
        script = data.pop("init_main_from_path", "")
        data["sys_path"].append(os.path.dirname(script) or os.getcwd())
        if script.lower().endswith(".py") and os.path.isfile(script):
            data["init_main_from_path"] = script
        return data

    spawn.get_preparation_data = prepare


def install() -> None:
    vars(_signal).update(_IN_DAEMON)
    os.register_at_fork(after_in_child=_become_child)
