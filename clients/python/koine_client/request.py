"""One request, from its encoding to its outcome."""

import asyncio
import itertools
import json
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from typing import Any

from .errors import KoineError, error_from
from .handles import Handle

_ids = itertools.count(1)

Bundle = dict[str, Any]
OnOutput = Callable[[str, str], object]
OnDisplay = Callable[[Bundle], object]
OnInput = Callable[[str, bool], str | bytes | None | Awaitable[str | bytes | None]]


def message_text(**members: Any) -> str:
    return json.dumps({"jsonrpc": "2.0", **members}, separators=(",", ":"))


class Request:
    def __init__(self, method: str, params: dict[str, Any], read: Callable[[Any], Any] = lambda json: json) -> None:
        self.id = next(_ids)
        self.text = message_text(id=self.id, method=method, params=params)
        self.workspace: str | None = params.get("workspace")
        self.read = read
        self.handles: list[Handle] = []
        self.timeout: float | None = None
        self.on_output: OnOutput | None = None
        self.on_display: OnDisplay | None = None
        self.on_input: OnInput | None = None
        self.batch: list[Request] = []
        self.watchdog: asyncio.TimerHandle | None = None
        self.future: Future[Any] = Future()
        # Only the daemon can say that it was cancelled.
        self.future.set_running_or_notify_cancel()

    def answer(self, reply: dict[str, Any]) -> None:
        if "error" in reply:
            return self.fail(error_from(reply["error"]))
        try:
            # Read even when nobody waits any more, so that its handles are released.
            result = self.read(reply["result"])
        except KoineError as error:
            return self.fail(error)
        if self._finish():
            self.future.set_result(result)

    def fail(self, error: BaseException) -> None:
        if self._finish():
            self.future.set_exception(error)

    def _finish(self) -> bool:
        self.handles, self.batch = [], []
        if self.watchdog:
            self.watchdog.cancel()
        return not self.future.done()
