"""Event listeners and mirrors. Both start again by themselves after a reconnect."""

import asyncio
import logging
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, Self

from .context import Context
from .errors import ConnectionLost, KoineError
from .places import Place
from .replica import Replica, Steps
from .request import Request
from .values import decode

OnEvent = Callable[[Any, str], object]
OnChange = Callable[[Any, Steps], object]


class Subscription:
    """`error` is what ended it, if it ended by itself."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._connection = context.connection
        self._id: Any = None
        self._closed = False
        self.error: KoineError | None = None

    @property
    def live(self) -> bool:
        """False once it is closed, and while the connection is down."""
        return not self._closed and self._connection.routes.get(self._id) is self

    def close(self) -> None:
        self._closed = True
        self._connection.soon(self._end, None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _ask(self) -> Request:
        raise NotImplementedError

    def _start(self, reply: dict[str, Any]) -> None:
        """Takes what else the reply holds."""

    def _take(self, notification: dict[str, Any]) -> None:
        raise NotImplementedError

    def _request(self) -> Request:
        request = self._ask()
        request.read = self._started
        return request

    def _resumption(self) -> Request:
        def check(outcome: "Future[Any]") -> None:
            error = outcome.exception()
            if isinstance(error, KoineError) and not isinstance(error, ConnectionLost):
                self._end(error)

        request = self._request()
        request.future.add_done_callback(check)
        return request

    def _started(self, reply: dict[str, Any]) -> Self:
        self._id = reply["subscription"]
        self._connection.routes[self._id] = self
        try:
            self._start(reply)
        except KoineError as error:
            self._end(error)
            raise
        if self._closed:
            self._end(None)
        elif self not in self._connection.subscriptions:
            self._connection.subscriptions.append(self)
        return self

    def _hear(self, notification: dict[str, Any]) -> None:
        try:
            self._take(notification)
        except KoineError as error:
            self._end(error)

    def _tell(self, listener: Callable[..., object], *arguments: Any) -> None:
        self._connection.runner.notify(lambda: None if self._closed else listener(*arguments))

    def _end(self, error: KoineError | None) -> None:
        connection = self._connection
        self._closed = True
        if self in connection.subscriptions:
            connection.subscriptions.remove(self)
            self.error = error
            if error:
                logging.getLogger("koine_client").error("a subscription has ended: %s", error)
        if connection.routes.get(self._id) is self and connection.link:
            del connection.routes[self._id]
            connection.link.notify("unsubscribe", {"subscription": self._id})


class Listener(Subscription):
    def __init__(self, context: Context, name: str, on_event: OnEvent) -> None:
        super().__init__(context)
        self._name = name
        self._on_event = on_event

    def _ask(self) -> Request:
        return self._context.request("subscribe", {"name": self._name})

    def _take(self, notification: dict[str, Any]) -> None:
        self._tell(self._on_event, self._context.decode(notification.get("payload")), notification["name"])


class Mirror(Subscription):
    """A local copy of the value at a place, kept up to date."""

    def __init__(self, context: Context, place: Place, on_change: OnChange | None) -> None:
        super().__init__(context.around(place))
        self._place = place
        self._on_change = on_change
        self._replica = Replica(None)
        # The changes that wait until the replica has rested.
        self._untold: list[Steps] = []
        self._cursor: Any = None
        self._has_proxies = False

    @property
    def value(self) -> Any:
        """A snapshot, to be read only. A change makes a new one, which shares the unchanged parts."""
        if self.error:
            raise self.error
        return self._replica.snapshot()

    def _ask(self) -> Request:
        # Proxies may have died with the last connection, and only a whole value brings new ones.
        resumable = self._cursor is not None and not self._has_proxies
        return self._context.request("observe", {"since": self._cursor} if resumable else {}, self._place)

    def _start(self, reply: dict[str, Any]) -> None:
        if reply.get("resumed"):
            return
        self._has_proxies = False
        if self._cursor is None:
            self._replica, self._cursor = Replica(decode(reply["value"], self._proxy)), reply["cursor"]
        else:
            self._take({"cursor": reply["cursor"], "patch": [{"op": "replace", "path": "", "value": reply["value"]}]})

    def _take(self, notification: dict[str, Any]) -> None:
        steps = decode(notification["patch"], self._proxy)
        rest = self._replica.rested_at - time.monotonic()
        self._replica.apply(steps)
        self._cursor = notification["cursor"]
        if not self._on_change:
            return
        self._untold.append(steps)
        if len(self._untold) > 1:
            return
        if rest > 0:
            asyncio.get_running_loop().call_later(rest, self._tell_changes, self._on_change)
        else:
            self._tell_changes(self._on_change)

    def _tell_changes(self, on_change: OnChange) -> None:
        value = self._replica.snapshot()
        for steps in self._untold:
            self._tell(on_change, value, steps)
        self._untold.clear()

    def _proxy(self, tag: dict[str, Any]) -> Any:
        self._has_proxies = True
        return self._context.proxy(tag)
