"""Answers `Operator::send` and `Operator::raise` for Python's generators."""

from collections.abc import AsyncGenerator, Awaitable, Callable, Generator
from types import AsyncGeneratorType, GeneratorType
from typing import Any

from . import MISSING
from .errors import as_exception


def _step(resume: Callable[[Any], object], operand: object) -> list[object]:
    try:
        return [False, resume(operand)]
    except StopIteration as end:
        return [True, end.value]


async def _async_step(resume: Callable[[], Awaitable[object]]) -> list[object]:
    try:
        return [False, await resume()]
    except StopAsyncIteration:
        return [True, None]


def _behind(iterator: object) -> object:
    return getattr(iterator, "_koine_iterator", iterator)


def _receivable(generator: object, value: object) -> object:
    """Python refuses a value before the first `yield`, where the others ignore it."""
    if isinstance(generator, GeneratorType):
        return value if generator.gi_suspended else None
    return None if isinstance(generator, AsyncGeneratorType) and not generator.ag_suspended else value


def send(iterator: object, value: object) -> object:
    generator = _behind(iterator)
    if isinstance(generator, AsyncGenerator):
        return _async_step(lambda: generator.asend(_receivable(generator, value)))
    return _step(generator.send, _receivable(generator, value)) if isinstance(generator, Generator) else MISSING


async def _throw_async(generator: AsyncGenerator[object], error: BaseException) -> object:
    # One that has ended would swallow it.
    if isinstance(generator, AsyncGeneratorType) and generator.ag_frame is None:
        raise error
    return await generator.athrow(error)


def throw(iterator: object, thrown: object) -> object:
    generator = _behind(iterator)
    if isinstance(generator, AsyncGenerator):
        return _async_step(lambda: _throw_async(generator, as_exception(thrown)))
    return _step(generator.throw, as_exception(thrown)) if isinstance(generator, Generator) else MISSING
