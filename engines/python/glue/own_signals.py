"""The signals of a process that is one workspace's or one program's. They are real."""

import _signal  # type: ignore[import-not-found]
from contextlib import suppress

from . import deafen_other_threads, disposition, record_handler

AT_START = {
    _signal.SIGINT: _signal.default_int_handler,
    _signal.SIGPIPE: _signal.SIG_IGN,
    _signal.SIGXFSZ: _signal.SIG_IGN,
}
# Ruby wakes its threads with SIGVTALRM.
_STANDARD = frozenset(range(1, _signal.SIGSYS + 1)) - {_signal.SIGKILL, _signal.SIGSTOP, _signal.SIGVTALRM}


def record_stock_handlers() -> None:
    """`getsignal` would give None where another runtime had a handler, and `signal` does not take that back."""
    for number in _STANDARD | {_signal.SIGVTALRM}:
        if not callable(_signal.getsignal(number)):
            record_handler(number, AT_START.get(number, _signal.SIG_DFL), _signal.signal)


def install() -> None:
    """For a workspace: puts Python's handlers in force where no other language has one."""
    with suppress(ValueError):  # This is not the main thread.
        for number in _STANDARD:
            if callable(handler := _signal.getsignal(number)) and disposition(number) == _signal.SIG_DFL:
                _signal.signal(number, handler)


def take_all() -> None:
    """For a program. What its caller ignores stays ignored."""
    deafen_other_threads()
    for number in _STANDARD:
        present = disposition(number)
        wanted = _signal.SIG_IGN if present == _signal.SIG_IGN else _signal.getsignal(number)
        if not present == wanted == _signal.SIG_DFL:
            _signal.signal(number, wanted)
