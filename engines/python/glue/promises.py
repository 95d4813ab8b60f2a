"""Joins asyncio's futures and the other languages' promises."""

import asyncio
from collections.abc import AsyncIterable, Awaitable, Callable
from contextlib import suppress
from inspect import CO_COROUTINE
from types import CodeType
from typing import Any, Self

from . import MISSING, Proxy, when_settled
from .loop import SharedLoop, shared_loop


def as_future(awaitable: Awaitable[Any]) -> asyncio.Future[Any]:
    return awaitable if asyncio.isfuture(awaitable) else asyncio.ensure_future(awaitable, loop=shared_loop())


def when_done(future: asyncio.Future[Any], report: Callable[[asyncio.Future[Any]], object]) -> None:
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
        self._iterator = aiter(iterable)

    def __iter__(self) -> Self:
        return self

    async def __next__(self) -> list[object]:
        item = await anext(self._iterator, MISSING)
        return [] if item is MISSING else [item]

    def _koine_abandon(self) -> None:
        if close := getattr(self._iterator, "aclose", None):
            as_future(close())
