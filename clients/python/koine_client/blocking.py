"""The blocking client. Its connection runs on a thread of its own, and any thread may use it."""

import asyncio
import atexit
import contextlib
import logging
import os
import ssl
import threading
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from typing import Any, Self, Unpack

from .address import Address, Endpoint
from .batch import Batch
from .callbacks import Function
from .connection import Connection, OnConnection
from .context import Context, Options
from .errors import ConnectionFailed, KoineError
from .files import PART_BYTES, FileData, FilePath, Upload
from .methods import FIRST_PAGE, LARGEST_PAGE, PAGE_GROWTH, ClientMethods, Detacher, JobMethods, Methods, patience
from .opening import Opening, opening_params, sparing
from .places import Place, Where, place_of
from .proxy import Proxy
from .request import Request
from .subscriptions import Listener, Mirror, OnChange, OnEvent, Subscription


class _Threads:
    """One thread for the socket, one for listeners, and one for each callback while it runs."""

    def __init__(self, endpoint: Endpoint, on_connection: OnConnection | None) -> None:
        self._loop = asyncio.new_event_loop()
        self._reader = threading.Thread(target=self._loop.run_forever, name="koine-client", daemon=True)
        self._listeners = ThreadPoolExecutor(1, "koine-listeners")
        self._process = os.getpid()
        self._closing = threading.Lock()
        self._closed = False
        self.connection = Connection(endpoint, self._loop, self, on_connection)
        self._reader.start()
        atexit.register(self.close)

    def call(self, function: Function, arguments: list[Any], outcome: "Future[Any]") -> None:
        def run() -> None:
            try:
                outcome.set_result(function(*arguments))
            except BaseException as error:
                outcome.set_exception(error)

        threading.Thread(target=run, name="koine-callback", daemon=True).start()

    def notify(self, function: Function, *arguments: Any) -> None:
        def run() -> None:
            try:
                function(*arguments)
            except Exception:
                logging.getLogger("koine_client").exception("a listener raised")

        # The executor takes no more work once the interpreter is exiting.
        with contextlib.suppress(RuntimeError):
            self._listeners.submit(run)

    def submit(self, requests: list[Request]) -> None:
        if os.getpid() != self._process:
            raise ConnectionFailed("a client does not survive a fork: connect again in the child")
        self._refuse_reader()
        with self._closing:
            if self._closed:
                raise ConnectionFailed("the client is closed")
            self.connection.soon(self.connection.submit, requests)

    def ask(self, requests: list[Request]) -> Any:
        """Submits and waits, with no Ctrl-C in between. Gives the last one's result, or raises the first failure."""
        with self._cancelling_if_interrupted(requests):
            self.submit(requests)
            for request in requests:
                request.future.exception()
        return [request.future.result() for request in requests][-1]

    def wait(self, request: Request) -> Any:
        with self._cancelling_if_interrupted([request]):
            request.future.exception()
        return request.future.result()

    @contextlib.contextmanager
    def _cancelling_if_interrupted(self, requests: list[Request]) -> Iterator[None]:
        try:
            yield
        except ConnectionFailed:
            raise
        except BaseException:
            for request in reversed(requests):
                self.connection.soon(self.connection.cancel, request)
            raise

    def close(self) -> None:
        if os.getpid() != self._process:
            return
        self._refuse_reader()
        with self._closing:
            if self._closed:
                return
            self._closed = True
        atexit.unregister(self.close)
        asyncio.run_coroutine_threadsafe(self.connection.close(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._reader.join()
        self._loop.close()
        self._listeners.shutdown(wait=False)

    def _refuse_reader(self) -> None:
        if threading.current_thread() is self._reader:
            raise RuntimeError("on_output cannot use the client: it runs on the thread that reads the replies")


class Pending:
    """A request that has been started."""

    def __init__(self, threads: _Threads, request: Request) -> None:
        self._threads = threads
        self._request = request
        threads.submit([request])

    def done(self) -> bool:
        return self._request.future.done()

    def result(self) -> Any:
        """Waits. An interruption, such as Ctrl-C, also cancels the request."""
        return self._threads.wait(self._request)

    def cancel(self) -> None:
        """Asks the daemon to stop it. `result` then raises `Cancelled`, unless it finished first."""
        connection = self._threads.connection
        connection.soon(connection.cancel, self._request)


class _Starter(Methods[Pending]):
    def __init__(self, context: Context, threads: _Threads) -> None:
        super().__init__(context)
        self._threads = threads

    def _send(self, request: Request) -> Pending:
        return Pending(self._threads, request)


class Job(JobMethods[Any]):
    def wait(self, timeout: float = 0) -> Any:
        """Gives its result, or raises its error. A `timeout` or Ctrl-C ends the wait, not the job."""
        if self._workspace is None:
            self._find_workspace(self._client.jobs())
        while True:
            with patience(timeout):
                return self._ask("job.wait", timeout)

    def output(self, since: int | None = None, *, wait: bool = False) -> Any:
        """What it has printed after an earlier `next`, as `chunks` and `next`. `wait` waits for some, or `done`."""
        while True:
            with patience(0):
                return self._ask("job.output", 0, since=since, wait=wait)


class Client(ClientMethods[Any]):
    def __init__(self, context: Context, threads: _Threads) -> None:
        super().__init__(context)
        self._threads = threads

    def _send(self, request: Request) -> Any:
        return self._threads.ask([request])

    @property
    def start(self) -> Methods[Pending]:
        """The same methods, returning at once: `client.start.evaluate(...)`."""
        return _Starter(self._context, self._threads)

    @property
    def detach(self) -> Detacher[Job]:
        """Starts work in a named workspace that outlasts the connection: `client.detach.evaluate(...)`."""
        return Detacher(self._context, lambda request: Job(self, self._send(request)["job"], request.workspace))

    def job(self, id: str) -> Job:
        """The job with that id, whoever started it. Nothing is sent."""
        return Job(self, id)

    def read_file(self, path: FilePath) -> bytes:
        """A whole file. A relative path starts at the workspace's folder."""
        return b"".join(self.read_parts(path))

    def read_parts(self, path: FilePath) -> Iterator[bytes]:
        offset = 0
        while part := self.request("file.read", path=os.fspath(path), offset=offset, length=PART_BYTES):
            offset += len(part)
            yield part

    def write_file(self, path: FilePath, data: FileData) -> None:
        """Makes or replaces a file, with its folders. Text is written as UTF-8."""
        upload = Upload(path)
        try:
            for method, params in upload.requests(data):
                self.request(method, **params)
        except BaseException:
            if upload.draft:
                with contextlib.suppress(KoineError):
                    self.request("file.remove", path=upload.draft)
            raise

    @contextlib.contextmanager
    def batch(self) -> Iterator[Batch]:
        """Sends the block's requests when it ends, waits for them all, and raises the first failure."""
        batch = Batch(self._context)
        yield batch
        if batch._requests:
            self._threads.ask(batch._requests)

    def iterate(self, place: Where) -> Iterator[Any]:
        limit, rest = FIRST_PAGE, place
        while rest is not None:
            page = self._at("iterate", rest, limit=limit)
            yield from page["items"]
            limit, rest = min(limit * PAGE_GROWTH, LARGEST_PAGE), page["next"]

    def mirror(self, place: Where, on_change: OnChange | None = None) -> Mirror:
        """A live copy. `on_change(value, patch)` follows each change."""
        mirror = Mirror(self._context, place_of(place), on_change)
        self._begin(mirror)
        return mirror

    def subscribe(self, name: str, on_event: OnEvent) -> Subscription:
        """Calls `on_event(payload, name)` for each event of that name, or under it."""
        listener = Listener(self._context, name, on_event)
        self._begin(listener)
        return listener

    def open_workspace(self, workspace: str | None = None, **opening: Unpack[Opening]) -> "Workspace":
        """An isolated workspace. With no name it gets a made-up one, and ends with the connection at the latest."""
        opened = self.request("workspace.open", **opening_params(workspace, opening))
        return Workspace(self._context, self._threads, opened["workspace"], opened["pid"], opened.get("node"))

    def close(self) -> None:
        """Closes the connection, for every view that `options` has made of it."""
        self._threads.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _begin(self, subscription: Subscription) -> None:
        try:
            self._send(subscription._request())
        except BaseException:
            subscription.close()
            raise


class Workspace(Client):
    """A view of a client whose requests go to an isolated workspace."""

    def __init__(self, context: Context, threads: _Threads, name: str, pid: int, node: str | None = None) -> None:
        super().__init__(replace(context, workspace=name), threads)
        self.name = name
        self.pid = pid
        self.node = node

    def finish(self, *, abandon: bool = False) -> int:
        """Ends it as an interpreter ends, and gives the exit status. `abandon` waits for no timer or thread."""
        return int(self.request("workspace.finish", workspace=self.name, abandon=abandon)["status"])

    def close(self) -> None:
        """Ends the workspace at once. The connection stays."""
        self.request("workspace.close", workspace=self.name)

    def __exit__(self, *raised: object) -> None:
        with sparing(raised):
            self.close()


def connect(
    address: Address | None = None,
    *,
    token: str | None = None,
    tls: ssl.SSLContext | None = None,
    heartbeat: float = 10,
    on_connection: OnConnection | None = None,
    **options: Unpack[Options],
) -> Client:
    """Connects to `address`, else to $KOINE_ADDRESS, else to the daemon's default socket."""
    threads = _Threads(Endpoint(address, token, tls, heartbeat), on_connection)

    def make_proxy(context: Context, place: Place) -> Proxy:
        return Proxy(Client(context, threads), place)

    try:
        client = Client(Context(threads.connection, make_proxy, **options), threads)
        client._send(Request("ping", {}))
    except BaseException:
        threads.close()
        raise
    return client
