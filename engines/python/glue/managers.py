"""Enters and leaves Python's context managers for the other languages, and is `koine.using`."""

from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, AbstractContextManager, AsyncExitStack, ExitStack
from typing import Any

from . import MISSING, Proxy, operate
from .errors import as_exception


def _details(thrown: object) -> tuple[Any, Any, Any]:
    if thrown is None:
        return None, None, None
    error = as_exception(thrown)
    return type(error), error, error.__traceback__


def enter(manager: object, _: None) -> object:
    return manager.__enter__() if isinstance(manager, AbstractContextManager) else MISSING


def leave(manager: object, thrown: object) -> object:
    if not isinstance(manager, AbstractContextManager):
        return MISSING
    kind, error, traceback = _details(thrown)
    try:
        return bool(manager.__exit__(kind, error, traceback))
    except BaseException as raised:
        if raised is error:
            return False
        raise


def enter_async(manager: object, _: None) -> object:
    return manager.__aenter__() if isinstance(manager, AbstractAsyncContextManager) else MISSING


async def _leave_async(manager: AbstractAsyncContextManager[object], thrown: object) -> bool:
    kind, error, traceback = _details(thrown)
    try:
        return bool(await manager.__aexit__(kind, error, traceback))
    except BaseException as raised:
        if raised is error:
            return False
        raise


def leave_async(manager: object, thrown: object) -> object:
    return _leave_async(manager, thrown) if isinstance(manager, AbstractAsyncContextManager) else MISSING


def _call(function: Callable[..., Any], entered: object) -> Any:
    from .surplus import capacity

    return function(entered) if capacity(function)[0] else function()


async def _using_async(manager: Any, function: Callable[..., Any]) -> Any:
    async with AsyncExitStack() as stack:
        is_async = isinstance(manager, AbstractAsyncContextManager)
        result = _call(function, await stack.enter_async_context(manager) if is_async else stack.enter_context(manager))
        return await result if isinstance(result, Awaitable) else result


async def _finish(stack: ExitStack, result: Awaitable[Any]) -> Any:
    with stack:
        return await result


def _enter_now(stack: ExitStack, manager: Any) -> object:
    """Gives MISSING for a manager that may be asynchronous."""
    if not isinstance(manager, Proxy):
        is_async = isinstance(manager, AbstractAsyncContextManager) and not isinstance(manager, AbstractContextManager)
        return MISSING if is_async else stack.enter_context(manager)
    if (entered := operate(manager, "enter")) is not MISSING:
        stack.push(manager.__exit__)  # type: ignore[attr-defined]
    return entered


def using(manager: Any, function: Callable[..., Any]) -> Any:
    """Enters `manager`, calls `function` with what it gives, and exits. If either is async, gives a coroutine."""
    from inspect import iscoroutinefunction

    if not callable(function):
        raise TypeError(f"koine.using takes a function, not {type(function).__name__}")
    with ExitStack() as stack:
        if iscoroutinefunction(function) or (entered := _enter_now(stack, manager)) is MISSING:
            return _using_async(manager, function)
        result = _call(function, entered)
        return _finish(stack.pop_all(), result) if isinstance(result, Awaitable) else result
