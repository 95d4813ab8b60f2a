"""The daemon's methods, declared once for every way of sending them."""

import copy
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Generic, Self, TypeVar, Unpack

from .context import Context, Options
from .handles import Handle
from .places import Place, Remote, Where, place_of
from .request import Request

Outcome = TypeVar("Outcome")

# Pages grow, so that the first items of a slow generator come at once and a long list takes few requests.
FIRST_PAGE, PAGE_GROWTH, LARGEST_PAGE = 1, 4, 1000


class Methods(Generic[Outcome]):
    """A place is a registry path (a dotted string or a list of keys), a proxy, or `at(proxy, path)`."""

    def __init__(self, context: Context) -> None:
        self._context = context

    def _send(self, request: Request) -> Outcome:
        raise NotImplementedError

    def _at(self, method: str, place: Where, **params: Any) -> Outcome:
        return self._send(self._context.request(method, params, place_of(place)))

    def options(self, **options: Unpack[Options]) -> Self:
        """The same client with other options: `workspace`, `timeout`, `on_output`, `result` and `wait`."""
        view = copy.copy(self)
        view._context = replace(self._context, **options)
        return view

    def request(self, method: str, /, **params: Any) -> Outcome:
        """Any method of the protocol, by name."""
        return self._send(self._context.request(method, params))

    def evaluate(
        self, language: str, code: str, bindings: Mapping[str, Any] | None = None, *, filename: str | None = None
    ) -> Outcome:
        """Runs code at a language's top level, after setting the names in `bindings`. Gives the last expression."""
        return self.request("evaluate", language=language, code=code, bindings=bindings, filename=filename)

    def require(self, language: str, name: str) -> Outcome:
        """A proxy of a library."""
        return self.request("require", language=language, name=name)

    def call(self, place: Where, /, *args: Any, **kwargs: Any) -> Outcome:
        """Calls a function, or instantiates a class. The keyword `_block` passes a Ruby block."""
        return self._at("call", place, args=args, block=kwargs.pop("_block", None), kwargs=kwargs or None)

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
