"""Local functions that scripts may call."""

import itertools
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, Protocol

from .errors import NotFound
from .request import message_text
from .values import Encoder

Function = Callable[..., Any]


class Runner(Protocol):
    """Where the user's functions run."""

    def call(self, function: Function, arguments: list[Any], outcome: "Future[Any]") -> None:
        """Runs beside any others, since it may make requests that lead to further callbacks."""

    def notify(self, function: Function, *arguments: Any) -> None:
        """Runs after those before it. What it raises is logged."""


class Codec(Protocol):
    """Reads a callback's arguments and writes its result, in the workspace that it was passed to."""

    @property
    def workspace(self) -> str | None: ...

    def encoder(self) -> Encoder: ...

    def decode(self, json: Any) -> Any: ...


class Callbacks:
    """The daemon never says that it is done with one, so each is kept until `forget`."""

    def __init__(self, runner: Runner, soon: Callable[..., None]) -> None:
        self._runner = runner
        self._soon = soon
        self._counter = itertools.count(1)
        self._ids: dict[tuple[object, str | None], str] = {}
        self._functions: dict[str, tuple[Function, Codec]] = {}

    def register(self, function: Function, codec: Codec) -> str:
        id = self._ids.setdefault((_identity(function), codec.workspace), str(next(self._counter)))
        self._functions[id] = (function, codec)
        return id

    def forget(self, function: Function) -> None:
        for key in [key for key in list(self._ids) if key[0] == _identity(function)]:
            del self._functions[self._ids.pop(key)]

    def answer(self, request_id: Any, params: dict[str, Any], write: Callable[[str], None]) -> None:
        def reply(outcome: "Future[Any]") -> None:
            try:
                result = outcome.result()
                encoder = codec.encoder()
                text = message_text(id=request_id, result=encoder.encode(result))
            except BaseException as error:
                data = {"type": type(error).__name__}
                text = message_text(id=request_id, error={"code": -32000, "message": str(error), "data": data})
            # The outcome goes along so that no proxy in it is released before the answer is written.
            self._soon(lambda _: write(text), outcome)

        outcome: Future[Any] = Future()
        outcome.add_done_callback(reply)
        try:
            if params["id"] not in self._functions:
                raise NotFound("the client has forgotten this callback")
            function, codec = self._functions[params["id"]]
            self._runner.call(function, codec.decode(params["args"]), outcome)
        except Exception as error:
            outcome.set_exception(error)


def _identity(function: Function) -> object:
    # Each `thing.method` is a new object, but they are equal.
    return function if hasattr(function, "__self__") else id(function)
