"""The daemon owns the process's signals. A handler hears only those that its own workspace sends to the process.

A private daemon keeps only those that it needs, so its job also hears timers and other processes.
"""

import _signal  # type: ignore[import-not-found]
import _thread
import errno
import os
import posix
import sys
from _signal import alarm, getsignal, pthread_kill, set_wakeup_fd, setitimer, signal
from contextlib import suppress
from os import kill, killpg
from types import FrameType
from typing import Any

from . import end_request, hear_on_this_thread, is_private, log_warning, workspace_state
from .children import own_children
from .errors import exit_status
from .overrides import override
from .own_signals import AT_START

_KILLED_BY = 128
# By default these end no process.
_HARMLESS = {
    getattr(_signal, f"SIG{name}") for name in ("CHLD", "URG", "WINCH", "CONT", "STOP", "TSTP", "TTIN", "TTOU")
}
_LEFT_TO_A_JOB = {getattr(_signal, f"SIG{name}") for name in ("ALRM", "PROF", "USR1", "USR2", "WINCH", "CONT", "QUIT")}


def _is_heard(number: int) -> bool:
    """Whether a real signal can reach this thread's handler."""
    threading = sys.modules.get("threading")
    is_main = not threading or threading.current_thread() is threading.main_thread()
    return is_private() and is_main and number in _LEFT_TO_A_JOB


def _get_handler(number: int, /) -> Any:
    getsignal(number)  # It checks the number.
    return workspace_state(True).get(("signal", number), AT_START.get(number, _signal.SIG_DFL))


def _set_handler(number: int, handler: object, /) -> object:
    before = _get_handler(number)
    if not callable(handler) and handler not in (_signal.SIG_DFL, _signal.SIG_IGN):
        raise TypeError("signal handler must be signal.SIG_IGN, signal.SIG_DFL, or a callable object")
    if number in (_signal.SIGKILL, _signal.SIGSTOP):
        raise OSError(errno.EINVAL, os.strerror(errno.EINVAL))
    workspace_state(True)["signal", number] = handler
    if _is_heard(number):
        hear_on_this_thread(number, handler, signal)
        set_wakeup_fd(workspace_state(True).get("wakeup_fd", -1))
    elif callable(handler) and number != _signal.SIGINT:  # `asyncio.run` and `pdb` set one for SIGINT each time.
        log_warning(f"a Python handler for signal {number} hears only its own workspace: signals are the daemon's")
    return before


def _set_wakeup_fd(descriptor: int, /, *, warn_on_full_buffer: bool = True) -> object:
    state = workspace_state(True)
    before, state["wakeup_fd"] = state.get("wakeup_fd", -1), descriptor
    if is_private():
        with suppress(ValueError):  # This thread hears no real signal yet.
            set_wakeup_fd(descriptor, warn_on_full_buffer=warn_on_full_buffer)
    return before


def _refuse_timer(seconds: float) -> int:
    if seconds:
        raise OSError("signals are the daemon's, so a script cannot set an alarm: use timeout_ms or threading.Timer")
    return 0


def _alarm(seconds: int, /) -> object:
    if not _is_heard(_signal.SIGALRM):
        return _refuse_timer(seconds)
    _set_handler(_signal.SIGALRM, _get_handler(_signal.SIGALRM))
    return alarm(seconds)


def _set_timer(which: int, seconds: float, interval: float = 0.0, /) -> object:
    number = {_signal.ITIMER_REAL: _signal.SIGALRM, _signal.ITIMER_PROF: _signal.SIGPROF}.get(which, 0)
    if not _is_heard(number):
        return _refuse_timer(seconds), 0
    _set_handler(number, _get_handler(number))
    return setitimer(which, seconds, interval)


def _script_frame() -> FrameType | None:
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_globals.get("__package__") == __package__:
        frame = frame.f_back
    return frame


def _run_handler(handler: Any, number: int) -> None:
    if (descriptor := workspace_state(True).get("wakeup_fd", -1)) >= 0:
        with suppress(BlockingIOError):
            os.write(descriptor, bytes([number]))
    try:
        handler(number, _script_frame())
    except (SystemExit, KeyboardInterrupt) as ending:
        threading = sys.modules.get("threading")
        if not threading or threading.current_thread() is threading.main_thread():
            raise
        # It is meant for the whole program, and would end only this thread.
        end_request(exit_status(ending) if isinstance(ending, SystemExit) else _KILLED_BY + _signal.SIGINT)


def die_of(number: int) -> None:
    end_request(_KILLED_BY + number)


def deliver(number: int, /) -> None:
    """Does to the current request what the signal would do to a stock interpreter."""
    if not 0 <= number < _signal.NSIG:
        raise OSError(errno.EINVAL, os.strerror(errno.EINVAL))
    if number == 0:
        return
    dump, chain = workspace_state(True).get(("dump", number), (None, True))
    if dump:
        dump()
    handler = _get_handler(number) if chain else _signal.SIG_IGN
    if callable(handler):
        _run_handler(handler, int(number))
    elif handler == _signal.SIG_DFL and number not in _HARMLESS:
        die_of(number)


def _is_daemon(pid: int) -> bool:
    """The id of any of its threads stands for it."""
    return os.path.exists(f"/proc/self/task/{pid:d}")


def _kill(pid: int, number: int, /) -> None:
    if pid in (0, -os.getpgrp()) and pid != -1:
        _kill_group(0, number)
    elif _is_daemon(pid):
        deliver(number)
    else:
        kill(pid, number)


def _kill_group(group: int, number: int, /) -> None:
    if group not in (0, os.getpgrp()):
        return killpg(group, number)
    for child in own_children(group):
        with suppress(ProcessLookupError):
            kill(child, number)
    deliver(number)


def _kill_thread(thread: int, number: int, /) -> None:
    pthread_kill(thread, 0)  # It checks the thread.
    deliver(number)


def _interrupt_main(number: int = _signal.SIGINT, /) -> None:
    if callable(handler := _get_handler(number)):
        _run_handler(handler, int(number))


def _become_child() -> None:
    _signal.signal(_signal.SIGINT, _signal.default_int_handler)
    for number in (_signal.SIGTERM, _signal.SIGHUP, _signal.SIGALRM, _signal.SIGUSR1, _signal.SIGUSR2):
        _signal.signal(number, _signal.SIG_DFL)
    _signal.pthread_sigmask(_signal.SIG_SETMASK, ())


def install() -> None:
    override(
        _signal,
        signal=_set_handler,
        getsignal=_get_handler,
        set_wakeup_fd=_set_wakeup_fd,
        siginterrupt=lambda number, interrupts: None,
        alarm=_alarm,
        setitimer=_set_timer,
        raise_signal=deliver,
        pthread_kill=_kill_thread,
    )
    override(posix, os, kill=_kill, killpg=_kill_group, abort=lambda: die_of(_signal.SIGABRT))
    override(_thread, interrupt_main=_interrupt_main)
    os.register_at_fork(after_in_child=_become_child)
