"""Notes which workspace started each child process, so that a wait for any child takes none of the others'."""

import _posixsubprocess
import errno
import os
import posix
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from os import wait4, waitid, waitpid
from typing import Any

from . import is_forked, is_private, workspace_state
from .overrides import override

_POLL_SECONDS = 0.005
_ENDINGS = (os.CLD_EXITED, os.CLD_KILLED, os.CLD_DUMPED)

# By process id, a mark of the workspace.
_parents: dict[int, object] = {}


def _own_mark() -> object:
    return workspace_state(True).setdefault("children", object())


def own_children(group: int | None = None) -> list[int]:
    """Those in a process group, where 0 is the daemon's, or else all."""
    mark, found = _own_mark(), []
    for pid, parent in _parents.copy().items():
        with suppress(ProcessLookupError):
            if parent is mark and (group is None or os.getpgid(pid) == (group or os.getpgrp())):
                found.append(pid)
    return found


def _start(stock: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
    started = stock(*arguments, **keywords)
    if not is_forked():
        _parents[started[0] if isinstance(started, tuple) else started] = _own_mark()
    return started


def _wait_for_any(group: int | None, options: int, wait: Callable[[int, int], Any]) -> Any:
    """`wait` takes an id and options. Both it and this give None where no child has news."""
    while children := own_children(group):
        for pid in children:
            try:
                if news := wait(pid, options | os.WNOHANG):
                    return news
            except ChildProcessError:
                if not _is_child(pid):
                    _parents.pop(pid, None)
        if options & os.WNOHANG and own_children(group):
            return None
        time.sleep(_POLL_SECONDS)
    raise ChildProcessError(errno.ECHILD, os.strerror(errno.ECHILD))


def _is_child(pid: int) -> bool:
    try:
        waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True


def _wait_by_pid(stock: Callable[[int, int], Any], no_news: Callable[[], Any], pid: int, options: int) -> Any:
    def wait(child: int, flags: int) -> Any:
        news = stock(child, flags)
        if news[0] and (os.WIFEXITED(news[1]) or os.WIFSIGNALED(news[1])):
            _parents.pop(child, None)
        return news if news[0] else None

    return (wait(pid, options) if pid > 0 else _wait_for_any(None if pid == -1 else -pid, options, wait)) or no_news()


def _no_usage() -> object:
    import resource

    return 0, 0, resource.struct_rusage((0.0, 0.0, *[0] * 14))


_waitpid = partial(_wait_by_pid, waitpid, lambda: (0, 0))
_wait4 = partial(_wait_by_pid, wait4, _no_usage)


def _waitid(kind: int, which: int, options: int, /) -> os.waitid_result | None:
    if kind in (os.P_ALL, os.P_PGID):
        return _wait_for_any(which if kind == os.P_PGID else None, options, partial(_waitid, os.P_PID))  # type: ignore[no-any-return]
    news = waitid(kind, which, options)
    if news and news.si_code in _ENDINGS and not options & os.WNOWAIT:
        _parents.pop(news.si_pid, None)
    return news


def install() -> None:
    for name in ("fork", "forkpty", "posix_spawn", "posix_spawnp"):
        override(posix, os, **{name: partial(_start, getattr(posix, name))})
    override(_posixsubprocess, fork_exec=partial(_start, _posixsubprocess.fork_exec))
    if is_private():
        return
    override(
        posix,
        os,
        wait=lambda: _waitpid(-1, 0),
        waitpid=_waitpid,
        wait3=partial(_wait4, -1),
        wait4=_wait4,
        waitid=_waitid,
    )
