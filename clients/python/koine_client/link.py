"""One socket's life: its lines, and the requests that wait on it."""

import asyncio
import json
from collections.abc import Callable
from typing import Any

from .errors import ConnectionLost, KoineError, error_from
from .request import Request, message_text

_MOST_SILENT_BEATS = 3


class Link(asyncio.Protocol):
    _transport: asyncio.Transport

    def __init__(self, on_call: Callable[["Link", dict[str, Any]], None], on_end: Callable[["Link"], None]) -> None:
        self._on_call = on_call
        self._on_end = on_end
        self._unfinished = bytearray()
        self._farewell = "the daemon closed it"
        self._silent_beats = 0
        self.pending: dict[int, Request] = {}
        self.ended = asyncio.Event()

    def write(self, text: str) -> None:
        if not self._transport.is_closing():
            self._transport.write(text.encode() + b"\n")

    def notify(self, method: str, params: dict[str, Any]) -> None:
        self.write(message_text(method=method, params=params))

    def send(self, requests: list[Request]) -> None:
        self.pending.update((request.id, request) for request in requests)
        self.write(f"[{','.join(request.text for request in requests)}]" if requests[0].batch else requests[0].text)

    def cancel(self, request: Request) -> None:
        if request.id in self.pending:
            self.notify("cancel", {"id": request.id})

    def beat(self) -> None:
        """A network can fail with no word to either end, so a quiet daemon is asked for one."""
        self._silent_beats += 1
        if self._silent_beats > _MOST_SILENT_BEATS:
            self._drop("the daemon fell silent")
        elif self._silent_beats > 1:
            self.send([Request("ping", {})])

    async def close(self, patience: float) -> None:
        self._farewell = "the client was closed"
        # Over TCP, the daemon would take the end of input for a half-close and go on working.
        for request in reversed(self.pending.values()):
            if request.workspace is None:
                self.cancel(request)
        self._transport.close()
        deadline = asyncio.get_running_loop().call_later(patience, self._transport.abort)
        await self.ended.wait()
        deadline.cancel()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = transport  # type: ignore[assignment]

    def data_received(self, data: bytes) -> None:
        self._silent_beats = 0
        self._unfinished += data
        if b"\n" not in data:
            return
        *lines, self._unfinished = self._unfinished.split(b"\n")
        for line in lines:
            try:
                parsed = json.loads(line)
            except ValueError:
                return self._drop(f"what answers is no Koine listener of this kind: it sent {bytes(line[:60])!r}")
            for message in parsed if isinstance(parsed, list) else [parsed]:
                self._receive(message)

    def connection_lost(self, cause: Exception | None) -> None:
        self._on_end(self)
        pending, self.pending = self.pending, {}
        for request in pending.values():
            request.fail(ConnectionLost(f"the connection ended ({cause or self._farewell}); the request may have run"))
        self.ended.set()

    def _receive(self, message: dict[str, Any]) -> None:
        if "method" in message:
            self._on_call(self, message)
        elif request := self.pending.pop(message["id"], None):
            request.answer(message)
        elif "error" in message:
            self._refused(error_from(message["error"]))

    def _refused(self, error: KoineError) -> None:
        """The daemon refused a whole message, and could name no request."""
        if "max-batch" in str(error):
            # If any batch is past the limit, the longest is.
            for request in max((request.batch for request in self.pending.values()), key=len):
                self.pending.pop(request.id).fail(error)
        else:
            self._drop(str(error))

    def _drop(self, cause: str) -> None:
        self._farewell = cause
        self._transport.abort()
