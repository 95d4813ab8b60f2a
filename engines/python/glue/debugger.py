"""The debugger of one request whose client gives input. Others may run beside it, in the same interpreter."""

import linecache
import os
import pdb
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import FrameType
from typing import Any
from weakref import ref

from . import request_state
from .sources import lines_of

# Many programs share the name `<evaluate>`, so only a frame tells which text is meant.
_listed: ContextVar[FrameType | None] = ContextVar("listed", default=None)
_stock_getlines = linecache.getlines


def _getlines(filename: str, module_globals: Any = None) -> list[str]:
    frame = _listed.get()
    if frame is not None and filename in (frame.f_code.co_filename, os.path.abspath(frame.f_code.co_filename)):
        return lines_of(frame.f_code) or _stock_getlines(filename, module_globals)
    return _stock_getlines(filename, module_globals)


linecache.getlines = _getlines


@contextmanager
def _listing(frame: FrameType | None) -> Iterator[None]:
    token = _listed.set(frame)
    try:
        yield
    finally:
        _listed.reset(token)


def _is_glue(frame: FrameType) -> bool:
    return os.path.dirname(frame.f_code.co_filename) == os.path.dirname(__file__)


def _is_top_level(frame: FrameType) -> bool:
    return frame.f_code.co_name == "<module>" and lines_of(frame.f_code) is not None


class _Debugger(pdb.Pdb):
    _current_task: Any
    _first_frame: FrameType | None = None

    def __init__(self) -> None:
        # `sys.settrace` is each thread's own, where the interpreter has one monitor for debuggers.
        super().__init__(completekey="", nosigint=True, mode="inline", backend="settrace")

    def _load_breaks(self) -> None:
        """Takes over no other request's."""

    def set_trace(self, frame: FrameType | None = None, *, commands: Any = None) -> None:
        self._first_frame = frame
        last = vars(pdb.Pdb)["_last_pdb_instance"]
        super().set_trace(frame, commands=commands)
        pdb.Pdb._last_pdb_instance = last  # type: ignore[attr-defined]

    def trace_dispatch(self, frame: FrameType, event: str, arg: Any) -> Any:
        if _of_request() is self:
            return super().trace_dispatch(frame, event, arg)
        # The thread has gone on to other work. An event loop comes back to a task that waits.
        if self._current_task is None or self._current_task.done():
            sys.settrace(None)
        return None

    def stop_here(self, frame: FrameType) -> bool:
        return super().stop_here(frame) and self._is_scripts(frame)

    def _is_scripts(self, frame: FrameType | None) -> bool:
        """Whether a script has called it, and not the engine."""
        while frame is not None and not _is_glue(frame):
            if frame.f_globals.get("__name__") == "__main__" or frame is self._first_frame:
                return True
            frame = frame.f_back
        return False

    # A program's last expression runs apart from its statements, and stepping is not to show that.
    def user_call(self, frame: FrameType, argument_list: None) -> None:
        if not _is_top_level(frame):
            super().user_call(frame, argument_list)

    def user_return(self, frame: FrameType, return_value: Any) -> None:
        if not _is_top_level(frame):
            super().user_return(frame, return_value)

    def get_stack(self, f: FrameType | None, t: Any) -> tuple[list[tuple[FrameType, int]], int]:
        stack, index = super().get_stack(f, t)
        shown = [entry for entry in stack if entry is stack[index] or self._is_scripts(entry[0])]
        return shown, shown.index(stack[index])

    def format_stack_entry(self, frame_lineno: tuple[FrameType, int], lprefix: str = ": ") -> str:
        with _listing(frame_lineno[0]):
            return super().format_stack_entry(frame_lineno, lprefix)

    def onecmd(self, line: str) -> bool:
        with _listing(self.curframe):
            return super().onecmd(line)


def _of_request() -> _Debugger | None:
    known = request_state().get("debugger")
    return known and known()


def for_request() -> pdb.Pdb:
    """It lives only while it traces, since it holds the script's frames."""
    debugger = _of_request() or _Debugger()
    request_state()["debugger"] = ref(debugger)
    return debugger
