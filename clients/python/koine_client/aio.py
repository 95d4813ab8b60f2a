"""The asyncio client."""

import asyncio
import contextlib
import inspect
import logging
import os
import ssl
from collections.abc import AsyncIterator, Coroutine, Generator
from concurrent.futures import Future
from dataclasses import replace
from typing import Any, Self, Unpack

from .address import Address, Endpoint
from .batch import Batch
from .callbacks import Function
from .connection import Connection, OnConnection
from .context import Context, Options
from .errors import KoineError
from .files import PART_BYTES, FileData, FilePath, Upload
from .methods import FIRST_PAGE, LARGEST_PAGE, PAGE_GROWTH, ClientMethods, Detacher, JobMethods, patience
from .opening import Opening, opening_params, sparing
from .places import Place, Remote, Where, place_of
from .proxy import is_local_name
from .request import Request
from .subscriptions import Listener, Mirror, OnChange, OnEvent, Subscription

Reply = Coroutine[Any, Any, Any]


class _Tasks:
    """Runs the user's functions, plain or async, as tasks of the client's loop."""

    def __init__(self) -> None:
        self._running: set[asyncio.Task[None]] = set()

    def call(self, function: Function, arguments: list[Any], outcome: "Future[Any]") -> None:
        async def run() -> None:
            try:
                result = function(*arguments)
                # Awaiting a whole remote object would only fetch it again.
                whole = isinstance(result, AsyncProxy) and not result._koine_place.path
                outcome.set_result(await result if inspect.isawaitable(result) and not whole else result)
            except (Exception, asyncio.CancelledError) as error:
                outcome.set_exception(error)

        task = asyncio.create_task(run())
        self._running.add(task)
        task.add_done_callback(self._running.discard)

    def notify(self, function: Function, *arguments: Any) -> None:
        def report(outcome: "Future[Any]") -> None:
            if isinstance(error := outcome.exception(), Exception):
                logging.getLogger("koine_client").error("a listener raised", exc_info=error)

        outcome: Future[Any] = Future()
        outcome.add_done_callback(report)
        self.call(function, list(arguments), outcome)


class AsyncJob(JobMethods[Reply]):
    async def wait(self, timeout: float = 0) -> Any:
        """Gives its result, or raises its error. A `timeout` or a cancelled task ends the wait, not the job."""
        if self._workspace is None:
            self._find_workspace(await self._client.jobs())
        while True:
            with patience(timeout):
                return await self._ask("job.wait", timeout)

    async def output(self, since: int | None = None, *, wait: bool = False) -> Any:
        """What it has printed after an earlier `next`, as `chunks` and `next`. `wait` waits for some, or `done`."""
        while True:
            with patience(0):
                return await self._ask("job.output", 0, since=since, wait=wait)


class AsyncClient(ClientMethods[Reply]):
    """Cancelling a task cancels the request that it awaits."""

    async def _send(self, request: Request) -> Any:
        return await self._exchange([request])

    async def _exchange(self, requests: list[Request]) -> Any:
        connection = self._context.connection
        connection.submit(requests)
        try:
            await asyncio.gather(*(asyncio.wrap_future(each.future) for each in requests), return_exceptions=True)
        except asyncio.CancelledError:
            for request in reversed(requests):
                connection.cancel(request)
            raise
        return [request.future.result() for request in requests][-1]

    @property
    def detach(self) -> Detacher[Coroutine[Any, Any, AsyncJob]]:
        """Starts work in a named workspace that outlasts the connection: `await client.detach.evaluate(...)`."""

        async def start(request: Request) -> AsyncJob:
            return AsyncJob(self, (await self._send(request))["job"], request.workspace)

        return Detacher(self._context, start)

    def job(self, id: str) -> AsyncJob:
        """The job with that id, whoever started it. Nothing is sent."""
        return AsyncJob(self, id)

    async def read_file(self, path: FilePath) -> bytes:
        """A whole file. A relative path starts at the workspace's folder."""
        return b"".join([part async for part in self.read_parts(path)])

    async def read_parts(self, path: FilePath) -> AsyncIterator[bytes]:
        offset = 0
        while part := await self.request("file.read", path=os.fspath(path), offset=offset, length=PART_BYTES):
            offset += len(part)
            yield part

    async def write_file(self, path: FilePath, data: FileData) -> None:
        """Makes or replaces a file, with its folders. Text is written as UTF-8."""
        upload = Upload(path)
        try:
            for method, params in upload.requests(data):
                await self.request(method, **params)
        except BaseException:
            if upload.draft:
                with contextlib.suppress(KoineError):
                    await self.request("file.remove", path=upload.draft)
            raise

    @contextlib.asynccontextmanager
    async def batch(self) -> AsyncIterator[Batch]:
        """Sends the block's requests when it ends, waits for them all, and raises the first failure."""
        batch = Batch(self._context)
        yield batch
        if batch._requests:
            await self._exchange(batch._requests)

    async def iterate(self, place: Where) -> AsyncIterator[Any]:
        limit, rest = FIRST_PAGE, place
        while rest is not None:
            page = await self._at("iterate", rest, limit=limit)
            for item in page["items"]:
                yield item
            limit, rest = min(limit * PAGE_GROWTH, LARGEST_PAGE), page["next"]

    async def mirror(self, place: Where, on_change: OnChange | None = None) -> Mirror:
        """A live copy. `on_change(value, patch)` follows each change."""
        mirror = Mirror(self._context, place_of(place), on_change)
        await self._begin(mirror)
        return mirror

    async def subscribe(self, name: str, on_event: OnEvent) -> Subscription:
        """Calls `on_event(payload, name)` for each event of that name, or under it."""
        listener = Listener(self._context, name, on_event)
        await self._begin(listener)
        return listener

    def open_workspace(self, workspace: str | None = None, **opening: Unpack[Opening]) -> "_Opener":
        """An isolated workspace, to be awaited or entered with `async with`. See `Client.open_workspace`."""
        return _Opener(self, opening_params(workspace, opening))

    async def close(self) -> None:
        """Closes the connection, for every view that `options` has made of it."""
        await self._context.connection.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _begin(self, subscription: Subscription) -> None:
        try:
            await self._send(subscription._request())
        except BaseException:
            subscription.close()
            raise


class AsyncWorkspace(AsyncClient):
    """A view of a client whose requests go to an isolated workspace."""

    def __init__(self, context: Context, name: str, pid: int, node: str | None = None) -> None:
        super().__init__(replace(context, workspace=name))
        self.name = name
        self.pid = pid
        self.node = node

    async def finish(self, *, abandon: bool = False) -> int:
        """Ends it as an interpreter ends, and gives the exit status. `abandon` waits for no timer or thread."""
        return int((await self.request("workspace.finish", workspace=self.name, abandon=abandon))["status"])

    async def close(self) -> None:
        """Ends the workspace at once. The connection stays."""
        await self.request("workspace.close", workspace=self.name)

    async def __aexit__(self, *raised: object) -> None:
        with sparing(raised):
            await self.close()


class _Opener:
    def __init__(self, client: AsyncClient, params: dict[str, Any]) -> None:
        self._client = client
        self._params = params

    def __await__(self) -> Generator[Any, None, AsyncWorkspace]:
        return self.__aenter__().__await__()

    async def __aenter__(self) -> AsyncWorkspace:
        opened = await self._client.request("workspace.open", **self._params)
        self._workspace = AsyncWorkspace(self._client._context, opened["workspace"], opened["pid"], opened.get("node"))
        return self._workspace

    async def __aexit__(self, *raised: object) -> None:
        await self._workspace.__aexit__(*raised)


class AsyncProxy(Remote):
    """Attributes and keys only lengthen a path. Awaiting it reads, and calling it calls: one request either way."""

    def __init__(self, context: Context, place: Place) -> None:
        vars(self).update(_koine_context=context, _koine_place=place)

    def __getattr__(self, name: str) -> Any:
        if is_local_name(name):
            raise AttributeError(name)
        return self[name]

    def __getitem__(self, key: Any) -> "AsyncProxy":
        return AsyncProxy(self._koine_context, self._koine_place.child(key))

    def __setattr__(self, name: str, value: Any) -> None:
        raise TypeError(f"an assignment cannot be awaited: use `await client.set(proxy.{name}, value)`")

    def __await__(self) -> Generator[Any, None, Any]:
        return AsyncClient(self._koine_context).get(self).__await__()

    def __call__(self, /, *args: Any, **kwargs: Any) -> Reply:
        return AsyncClient(self._koine_context).call(self, *args, **kwargs)

    def __aiter__(self) -> AsyncIterator[Any]:
        return AsyncClient(self._koine_context).iterate(self)

    def __iter__(self) -> None:
        # Without this, Python would iterate by __getitem__, for ever.
        raise TypeError("a remote object is iterated with `async for`")

    def __repr__(self) -> str:
        return f"<proxy of {self._koine_place}>"


async def connect_async(
    address: Address | None = None,
    *,
    token: str | None = None,
    tls: ssl.SSLContext | None = None,
    heartbeat: float = 10,
    on_connection: OnConnection | None = None,
    **options: Unpack[Options],
) -> AsyncClient:
    """As `connect`. The client belongs to the running loop."""
    connection = Connection(
        Endpoint(address, token, tls, heartbeat), asyncio.get_running_loop(), _Tasks(), on_connection
    )
    client = AsyncClient(Context(connection, AsyncProxy, **options))
    try:
        await client._send(Request("ping", {}))
    except BaseException:
        await client.close()
        raise
    return client
