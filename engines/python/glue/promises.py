"""Joins asyncio's futures and the other languages' promises."""

import asyncio
from collections.abc import AsyncIterable, Awaitable, Callable, Coroutine, Generator
from contextlib import suppress
from functools import cached_property
from inspect import CO_COROUTINE, CORO_CREATED, getcoroutinestate
from types import CodeType
from typing import Any, Self

from . import MISSING, Proxy, Stopped, when_settled
from .loop import SharedLoop, shared_loop
from .threads import log_exception

# The tasks that `start_unawaited` made and that still run, each with whether anybody waits for it.
_started: dict[asyncio.Future[Any], bool] = {}


def as_future(awaitable: Awaitable[Any]) -> asyncio.Future[Any]:
    return awaitable if asyncio.isfuture(awaitable) else asyncio.ensure_future(awaitable, loop=shared_loop())


def start_unawaited(coroutine: Coroutine[Any, Any, Any]) -> asyncio.Future[Any] | None:
    """Gives None for one that has run."""
    if getcoroutinestate(coroutine) != CORO_CREATED:
        return None

    def report(task: asyncio.Future[Any]) -> None:
        error = None if _started.pop(task) or task.cancelled() else task.exception()
        if error is not None and not isinstance(error, Stopped):
            log_exception(f"in the coroutine {name}, which nobody awaits:", error)

    name = coroutine.__qualname__
    task = as_future(coroutine)
    _started[task] = False
    task.get_loop().call_soon_threadsafe(task.add_done_callback, report)
    return task


def _note_waiter(future: asyncio.Future[Any]) -> None:
    if future in _started:
        _started[future] = True


async def _outcome(task: asyncio.Future[Any]) -> Any:
    return await task


async def _rejoin(task: asyncio.Future[Any]) -> Any:
    if task.done() or task.get_loop() is asyncio.get_running_loop():
        return await task
    return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(_outcome(task), task.get_loop()))


class Rejoined(Coroutine[Any, Any, Any]):
    """Stands at home for a coroutine that runs as a task already. Any loop can await it, and none has to."""

    def __init__(self, task: asyncio.Future[Any]) -> None:
        self._task = task

    def __await__(self) -> Generator[Any, None, Any]:
        _note_waiter(self._task)
        return _rejoin(self._task).__await__()

    @cached_property
    def _steps(self) -> Generator[Any, Any, Any]:
        return self.__await__()

    def send(self, value: object, /) -> Any:
        return self._steps.send(value)

    def throw(self, *error: Any) -> Any:
        return self._steps.throw(*error)

    def close(self) -> None:
        self._steps.close()


def when_done(future: asyncio.Future[Any], report: Callable[[asyncio.Future[Any]], object]) -> None:
    _note_waiter(future)
    if future.done():
        report(future)
    else:
        # As a function of this module, the callback outlasts a stop of the request that asked for it.
        future.get_loop().call_soon_threadsafe(future.add_done_callback, lambda done: report(done))


def would_block(awaitable: object, on_shared_loop: bool) -> bool:
    if asyncio.isfuture(awaitable) and not isinstance(awaitable.get_loop(), SharedLoop):
        return awaitable.get_loop() is asyncio._get_running_loop()
    return on_shared_loop


async def _run_parts(top: dict[str, Any], *parts: CodeType | None) -> object:
    result: Any = None
    for code in parts:
        result = code and eval(code, top)
        if code and code.co_flags & CO_COROUTINE:
            result = await result
    return result


def run_program(top: dict[str, Any], statements: CodeType | None, last: CodeType | None) -> asyncio.Future[Any]:
    """Starts a script that has a top-level `await`."""
    return as_future(_run_parts(top, statements, last))


def future_of(promise: Proxy) -> asyncio.Future[Any]:
    """A future of the running loop, which settles as another language's promise does."""
    loop = asyncio.get_running_loop()
    future = loop.create_future()

    def settle(value: object, error: BaseException | None) -> None:
        if future.done():
            return
        if error is None:
            future.set_result(value)
        else:
            future.set_exception(error)

    def report(value: object, error: BaseException | None) -> None:
        with suppress(RuntimeError):  # The loop has closed, so nobody waits.
            loop.call_soon_threadsafe(settle, value, error)

    when_settled(promise, report)
    return future


class AsyncSteps:
    """An asynchronous iterator in the form that `KObject::iterate_async` gives."""

    def __init__(self, iterable: AsyncIterable[object]) -> None:
        self._koine_iterator = aiter(iterable)

    def __iter__(self) -> Self:
        return self

    async def __next__(self) -> list[object]:
        item = await anext(self._koine_iterator, MISSING)
        return [] if item is MISSING else [item]

    def _koine_abandon(self) -> None:
        if close := getattr(self._koine_iterator, "aclose", None):
            as_future(close())
