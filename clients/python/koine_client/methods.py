"""The daemon's methods, declared once for every way of sending them."""

import contextlib
import copy
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Generic, Self, TypeVar, Unpack

from .context import Context, Options
from .errors import TimedOut
from .files import FilePath
from .handles import Handle
from .places import Place, Remote, Where, place_of
from .request import Request

Outcome = TypeVar("Outcome")

# Pages grow, so that the first items of a slow generator come at once and a long list takes few requests.
FIRST_PAGE, PAGE_GROWTH, LARGEST_PAGE = 1, 4, 1000


class Runs(Generic[Outcome]):
    """The methods that run code, and so can also be detached."""

    def __init__(self, context: Context) -> None:
        self._context = context

    def _send(self, request: Request) -> Outcome:
        raise NotImplementedError

    def _request(self, method: str, params: dict[str, Any], place: Place | None = None) -> Request:
        return self._context.request(method, params, place)

    def _at(self, method: str, place: Where, **params: Any) -> Outcome:
        return self._send(self._request(method, params, place_of(place)))

    def evaluate(
        self, language: str, code: str, bindings: Mapping[str, Any] | None = None, *, filename: str | None = None
    ) -> Outcome:
        """Runs code at a language's top level, after setting the names in `bindings`. Gives the last expression."""
        params = {"language": language, "code": code, "bindings": bindings, "filename": filename}
        return self._send(self._request("evaluate", params))

    def call(self, place: Where, /, *args: Any, **kwargs: Any) -> Outcome:
        """Calls a function, or instantiates a class. The keyword `_block` passes a Ruby block."""
        return self._at("call", place, args=args, block=kwargs.pop("_block", None), kwargs=kwargs or None)


class Methods(Runs[Outcome]):
    """A place is a registry path (a dotted string or a list of keys), a proxy, or `at(proxy, path)`."""

    def options(self, **options: Unpack[Options]) -> Self:
        """The same client with other options."""
        view = copy.copy(self)
        view._context = replace(self._context, **options)
        return view

    def request(self, method: str, /, **params: Any) -> Outcome:
        """Any method of the protocol, by name."""
        return self._send(self._context.request(method, params))

    def require(self, language: str, name: str) -> Outcome:
        """A proxy of a library."""
        return self.request("require", language=language, name=name)

    def check(self, language: str, code: str) -> Outcome:
        """Parses code, and runs none of it. The result's `status` is complete, incomplete or invalid."""
        return self.request("check", language=language, code=code)

    def describe(self, place: Where) -> Outcome:
        """The `kind`, `language`, `name`, `doc`, `parameters` and `returns` of what is there. Nothing is called."""
        return self._at("describe", place)

    def construct(self, place: Where, /, *args: Any, **kwargs: Any) -> Outcome:
        """JavaScript's `new`."""
        return self._at("construct", place, args=args, block=kwargs.pop("_block", None), kwargs=kwargs or None)

    def get(self, place: Where) -> Outcome:
        return self._at("get", place)

    def set(self, place: Where, value: Any) -> Outcome:
        return self._at("set", place, value=value)

    def has(self, place: Where) -> Outcome:
        return self._at("has", place)

    def delete(self, place: Where) -> Outcome:
        return self._at("delete", place)

    def keys(self, place: Where) -> Outcome:
        return self._at("keys", place)

    def patch(self, path: str | list[Any], steps: Sequence[Mapping[str, Any]]) -> Outcome:
        """Applies a JSON Patch under a registry path: all of it, or none."""
        return self._at("patch", path, patch=steps)

    def emit(self, name: str, payload: Any = None) -> Outcome:
        return self.request("emit", name=name, payload=payload)

    def ping(self) -> Outcome:
        return self.request("ping")

    def status(self) -> Outcome:
        return self.request("status")

    def jobs(self) -> Outcome:
        """The detached jobs that the daemon keeps, as rows with `job`, `workspace` and `state`."""
        return self.request("job.list")

    def list_files(self, path: FilePath = ".") -> Outcome:
        """What is in a folder of the workspace, as rows with `name`, `kind` and `size`."""
        return self.request("file.list", path=os.fspath(path))


class Detacher(Runs[Outcome]):
    """`evaluate` and `call`, giving a job at once."""

    def __init__(self, context: Context, start: Callable[[Request], Outcome]) -> None:
        super().__init__(context.for_jobs())
        self._start = start

    def _request(self, method: str, params: dict[str, Any], place: Place | None = None) -> Request:
        return super()._request(method, params | {"detach": True}, place)

    def _send(self, request: Request) -> Outcome:
        return self._start(request)


class JobMethods(Generic[Outcome]):
    """A detached request, which the daemon keeps whatever becomes of this connection."""

    def __init__(self, client: Methods[Outcome], id: str, workspace: str | None = None) -> None:
        self._client = client
        self._workspace = workspace
        self.id = id

    def cancel(self) -> Outcome:
        """Stops it, and tells whether it had yet to end."""
        return self._client.request("job.cancel", job=self.id)

    def __repr__(self) -> str:
        return f"<job {self.id}>"

    def _find_workspace(self, rows: list[dict[str, Any]]) -> None:
        """A proxy in the result is valid only in the job's workspace."""
        self._workspace = next((row["workspace"] for row in rows if row["job"] == self.id), None)

    def _ask(self, method: str, timeout: float, **params: Any) -> Outcome:
        client = self._client.options(workspace=self._workspace, timeout=timeout or None)
        return client.request(method, job=self.id, **params)


@contextlib.contextmanager
def patience(timeout: float) -> Iterator[None]:
    """Not every token may ask for a wait with no deadline, so that is a series of waits, each in this."""
    try:
        yield
    except TimedOut as error:
        if timeout or not error.data.get("waiting"):
            raise


class ClientMethods(Methods[Outcome]):
    """What both clients do without waiting for the daemon."""

    def scope(self, language: str) -> Any:
        """A proxy of a language's top level."""
        return self._context.make_proxy(self._context, Place(language=language))

    def release(self, *proxies: Remote) -> None:
        """Lets go of remote objects now, without waiting for their proxies to be collected."""
        for place in map(place_of, proxies):
            if not isinstance(place.target, Handle) or place.path:
                raise TypeError(f"{place} is no remote object, so it cannot be released")
            place.target.release()

    def forget(self, function: Callable[..., Any]) -> None:
        """Lets go of a function that was passed as a callback. A script that calls it then gets an error."""
        self._context.connection.callbacks.forget(function)
