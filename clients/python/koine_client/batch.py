"""Several requests in one message."""

from typing import Any

from .context import Context
from .methods import Methods
from .places import Earlier, Place, Remote
from .request import Request


class Member(Remote):
    """A request of a batch. Later members may use it as a value or as a place."""

    def __init__(self, request: Request) -> None:
        self._future = request.future
        self._koine_place = Place(Earlier(request.id))

    def result(self) -> Any:
        if not self._future.done():
            raise RuntimeError("a batch is sent when its block ends, so this has no result yet")
        return self._future.result()


class Batch(Methods[Member]):
    """Its requests run in order. It is no transaction: a failure stops only the members that use that result."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._requests: list[Request] = []

    def _send(self, request: Request) -> Member:
        if self._requests and self._requests[0].future.done():
            raise RuntimeError("this batch has been sent already")
        request.batch = self._requests
        self._requests.append(request)
        return Member(request)
