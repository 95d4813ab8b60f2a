"""Gives each workspace its own `sys.stdin`, `sys.stdout`, `sys.stderr`, `sys.argv` and recursion limit.

Otherwise one script's `redirect_stdout` would take the output of all the others.
"""

import sys
from functools import cache
from io import TextIOWrapper
from types import ModuleType
from typing import Any

from . import MEMBER, api, asking, get, recursion_limit, workspace_state
from .main_module import main_globals
from .streams import join, standard_stream

_STREAMS = {name: standard_stream(number, name) for number, name in enumerate(("stdin", "stdout", "stderr"))}


def _stream(name: str) -> Any:
    state = workspace_state(False)
    return _STREAMS[name] if state is None else state.get(name, _STREAMS[name])


class _Router:
    """Stands in `sys.__dict__`, which `print` and `input` read directly, once some workspace has replaced a stream."""

    def __init__(self, name: str) -> None:
        self._name = name

    def write(self, text: str) -> Any:
        stream = _stream(self._name)
        return len(text) if stream is None else stream.write(text)

    def flush(self) -> None:
        if (stream := _stream(self._name)) is not None:
            stream.flush()

    def __getattr__(self, name: str) -> Any:
        return getattr(_stream(self._name), name)


def _stream_property(name: str) -> property:
    router = _Router(name)

    def replace(module: ModuleType, stream: object = None) -> None:
        if stream is router or stream is _STREAMS[name]:
            (workspace_state(False) or {}).pop(name, None)
        else:
            if type(stream) is TextIOWrapper and stream.buffer is _STREAMS[name].buffer:
                stream.reconfigure(write_through=True)  # No end of the program would flush it.
            workspace_state(True)[name] = stream
            vars(module)[name] = router

    return property(lambda module: _stream(name), replace, replace)


def _read_argv(module: ModuleType) -> Any:
    state = workspace_state(True)
    if "argv" not in state:
        try:
            arguments = get(api(), "args", MEMBER) or ()
        except (KeyError, TypeError):  # There is no workspace, or this is a forked child.
            arguments = ()
        state["argv"] = [main_globals().get("__file__", ""), *arguments]
    return state["argv"]


def _replace_argv(module: ModuleType, arguments: list[str]) -> None:
    if arguments is vars(module)["argv"]:  # `mock.patch` puts back what it found there.
        workspace_state(True).pop("argv", None)
    else:
        workspace_state(True)["argv"] = arguments


class _LikeModuleType(type):
    """`type(sys)` is a common way to say `ModuleType`, and must go on working as one."""

    def __call__(cls, *arguments: Any, **keywords: Any) -> Any:
        return ModuleType(*arguments, **keywords) if cls is _Sys else super().__call__(*arguments, **keywords)

    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, ModuleType) if cls is _Sys else super().__instancecheck__(instance)


class _Sys(ModuleType, metaclass=_LikeModuleType):
    # With a module's own lookup, the interpreter would specialise its way past the properties.
    __getattribute__ = object.__getattribute__

    stdin = _stream_property("stdin")
    stdout = _stream_property("stdout")
    stderr = _stream_property("stderr")
    argv = property(_read_argv, _replace_argv)


def _set_recursion_limit(limit: int, /) -> None:
    """Sets the limit of this thread, and of those that it starts."""
    if limit < 1:
        raise ValueError("recursion limit must be greater or equal than 1")
    recursion_limit(limit)


@cache
def join_streams() -> None:
    for name, stream in _STREAMS.items():
        join(vars(sys)[f"__{name}__"], stream)


def install() -> None:
    join_streams()
    vars(sys).update(getrecursionlimit=recursion_limit, setrecursionlimit=_set_recursion_limit)
    for name, stream in _STREAMS.items():
        vars(sys)[name] = vars(sys)[f"__{name}__"] = stream
    _Sys.__name__ = "module"
    sys.__class__ = _Sys
    asking.install()
