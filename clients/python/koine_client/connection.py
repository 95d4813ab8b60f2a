"""The connection that outlasts its sockets. It lives on one event loop; other threads reach it through `soon`."""

import asyncio
import contextlib
import random
from collections.abc import Callable
from typing import Any, Protocol

from .address import Endpoint
from .callbacks import Callbacks, Runner
from .errors import Cancelled, ConnectionFailed, ConnectionLost, KoineError, NotAllowed, TimedOut
from .handles import Ledger
from .link import Link
from .request import Request
from .streams import answer_input, display, print_output

_CONNECT_SECONDS = 10.0
# The daemon keeps deadlines. This is how much longer a silent one is waited for.
_GRACE_SECONDS = 5.0
_FIRST_PAUSE, _LONGEST_PAUSE = 0.05, 2.0

OnConnection = Callable[[bool], object]


class Subscriber(Protocol):
    """A subscription, as its connection drives it."""

    def _resumption(self) -> Request: ...

    def _hear(self, notification: dict[str, Any]) -> None: ...

    def _end(self, error: KoineError | None) -> None: ...


class Connection:
    def __init__(
        self, endpoint: Endpoint, loop: asyncio.AbstractEventLoop, runner: Runner, on_connection: OnConnection | None
    ) -> None:
        self._endpoint = endpoint
        self._loop = loop
        self._on_connection = on_connection
        self._unsent: list[list[Request]] = []
        self._dialing: asyncio.Task[None] | None = None
        self._retry: asyncio.TimerHandle | None = None
        self._pause = _FIRST_PAUSE
        self.link: Link | None = None
        self.closed = False
        self.runner = runner
        self.callbacks = Callbacks(runner, self.soon)
        self.ledger = Ledger(lambda: self.soon(self._send_releases))
        self.subscriptions: list[Subscriber] = []
        self.routes: dict[Any, Subscriber] = {}

    def soon(self, action: Callable[..., object], *arguments: Any) -> None:
        # A loop that has ended leaves nothing to do.
        with contextlib.suppress(RuntimeError):
            self._loop.call_soon_threadsafe(action, *arguments)

    def submit(self, requests: list[Request]) -> None:
        """Sends one request or one batch, once, connecting first if need be."""
        allowed = 0.0
        for request in requests:
            if self.closed:
                request.fail(ConnectionFailed("the client is closed"))
            elif request.timeout:
                allowed = max(allowed, request.timeout)
                request.watchdog = self._loop.call_later(allowed + _GRACE_SECONDS, self._give_up, request)
        if self.link:
            self._send_releases()
            self.link.send(requests)
        elif not self.closed:
            self._unsent.append(requests)
            self._dial()

    def cancel(self, request: Request, error: KoineError | None = None) -> None:
        if self.link:
            self.link.cancel(request)
        for requests in [requests for requests in self._unsent if request in requests]:
            self._unsent.remove(requests)
            for member in requests:
                member.fail(error or Cancelled("cancelled before it was sent", data={"stopped": True}))

    async def close(self) -> None:
        if self.closed:
            return
        self.closed = True
        for waiting in (self._dialing, self._retry):
            if waiting:
                waiting.cancel()
        self._fail_unsent(ConnectionFailed("the client is closed"))
        self._end_subscriptions(None)
        if link := self.link:
            # Handles in a named workspace would outlive the connection.
            self.ledger.drop_all()
            self._send_releases()
            self.link = None
            await link.close(_GRACE_SECONDS)
        if self._dialing:
            await asyncio.wait([self._dialing])

    def _give_up(self, request: Request) -> None:
        error = TimedOut(f"the daemon did not answer within {request.timeout} s", data={"stopped": False})
        self.cancel(request, error)
        request.fail(error)

    def _dial(self) -> None:
        if not (self.link or self._dialing or self.closed):
            self._dialing = self._loop.create_task(self._establish())

    async def _establish(self) -> None:
        try:
            async with asyncio.timeout(_CONNECT_SECONDS):
                link = await self._open()
        except NotAllowed as refusal:
            self._fail_unsent(refusal)
            self._end_subscriptions(refusal)
        except (OSError, KoineError) as error:
            cause = str(error).removesuffix("; the request may have run") or "it timed out"
            self._fail_unsent(ConnectionFailed(f"cannot connect to {self._endpoint.address}: {cause}"))
            self._retry_later()
        else:
            self._begin(link)
        finally:
            self._dialing = None

    async def _open(self) -> Link:
        link = Link(self._on_call, self._on_end)
        transport = await self._endpoint.open(link)
        try:
            # A tunnel accepts connections with no daemon behind it, so only an answer counts.
            token = self._endpoint.token
            greeting = Request("ping", {}) if token is None else Request("auth", {"token": token})
            if not link.ended.is_set():
                link.send([greeting])
                await asyncio.wrap_future(greeting.future)
            if link.ended.is_set():
                raise ConnectionLost("the daemon closed the connection")
        except BaseException:
            transport.abort()
            raise
        return link

    def _begin(self, link: Link) -> None:
        self.link, self._pause = link, _FIRST_PAUSE
        self._announce(True)
        self._beat(link)
        self._send_releases()
        for subscription in self.subscriptions:
            link.send([subscription._resumption()])
        unsent, self._unsent = self._unsent, []
        for requests in unsent:
            link.send(requests)

    def _beat(self, link: Link) -> None:
        if link is self.link and self._endpoint.heartbeat:
            if self.subscriptions:
                link.beat()
            self._loop.call_later(self._endpoint.heartbeat, self._beat, link)

    def _on_end(self, link: Link) -> None:
        if link is self.link:
            self.link = None
            self.routes.clear()
            self._announce(False)
            self._retry_later()

    def _retry_later(self) -> None:
        """Only a subscription is worth a connection that no request asks for."""
        if self._retry:
            self._retry.cancel()
        if self.subscriptions:
            self._retry = self._loop.call_later(self._pause * random.uniform(0.5, 1), self._dial)
            self._pause = min(self._pause * 2, _LONGEST_PAUSE)

    def _announce(self, connected: bool) -> None:
        if self._on_connection:
            self.runner.notify(self._on_connection, connected)

    def _fail_unsent(self, error: KoineError) -> None:
        unsent, self._unsent = self._unsent, []
        for requests in unsent:
            for request in requests:
                request.fail(error)

    def _end_subscriptions(self, error: KoineError | None) -> None:
        for subscription in list(self.subscriptions):
            subscription._end(error)

    def _send_releases(self) -> None:
        if self.link:
            for params in self.ledger.take_releases():
                self.link.notify("release", params)

    def _on_call(self, link: Link, message: dict[str, Any]) -> None:
        params = message.get("params", {})
        if message["method"] == "callback":
            self.callbacks.answer(message["id"], params, link.write)
        elif message["method"] == "output":
            print_output(link, params)
        elif message["method"] == "display":
            display(link, params)
        elif message["method"] == "input":
            answer_input(link, message, self.runner, self.soon)
        elif subscription := self.routes.get(params.get("subscription")):
            subscription._hear(params)
