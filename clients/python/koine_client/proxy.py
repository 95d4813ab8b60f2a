"""The blocking client's stand-in for a remote object."""

from collections.abc import Iterator
from typing import Any, Protocol, Self, Unpack

from .context import Options
from .errors import NotFound
from .handles import Handle
from .places import Place, Remote, Where


class Requester(Protocol):
    """What a proxy asks of the blocking client."""

    def options(self, **options: Unpack[Options]) -> Self: ...

    def get(self, place: Where) -> Any: ...

    def set(self, place: Where, value: Any) -> Any: ...

    def delete(self, place: Where) -> Any: ...

    def keys(self, place: Where) -> Any: ...

    def call(self, place: Where, /, *args: Any, **kwargs: Any) -> Any: ...

    def iterate(self, place: Where) -> Iterator[Any]: ...


def is_local_name(name: str) -> bool:
    """Python and its tools probe for these on any object, which must not cost a request."""
    return name.startswith(("_koine_", "_ipython_", "_repr_")) or (name.startswith("__") and name.endswith("__"))


class Proxy(Remote):
    """Each read, write and call is one request. The remote object is released when the proxy is collected."""

    def __init__(self, client: Requester, place: Place) -> None:
        self._koine_client = client
        self._koine_place = place
        self._koine_callee = place

    def __getattr__(self, name: str) -> Any:
        if is_local_name(name):
            raise AttributeError(name)
        try:
            return _read(self, name)
        except NotFound as error:
            raise AttributeError(str(error), name=name) from error

    def __setattr__(self, name: str, value: Any) -> None:
        if name.startswith("_koine_"):
            super().__setattr__(name, value)
        else:
            self[name] = value

    def __delattr__(self, name: str) -> None:
        if not self._koine_client.delete(self._koine_place.child(name)):
            raise AttributeError(name)

    def __getitem__(self, key: Any) -> Any:
        try:
            return _read(self, key)
        except NotFound as error:
            raise _missing(self, key) from error

    def __setitem__(self, key: Any, value: Any) -> None:
        self._koine_client.set(self._koine_place.child(_from_start(self, key)), value)

    def __delitem__(self, key: Any) -> None:
        if not self._koine_client.delete(self._koine_place.child(_from_start(self, key))):
            raise _missing(self, key)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._koine_client.call(self._koine_callee, *args, **kwargs)

    def __iter__(self) -> Iterator[Any]:
        client = self._koine_client
        return iter(client.keys(self)) if _kind(self) == "map" else client.iterate(self)

    def __len__(self) -> int:
        if _kind(self) not in ("list", "map"):
            raise TypeError(f"{self!r} is no list or map, so it has no len()")
        return len(self._koine_client.keys(self))

    def __bool__(self) -> bool:
        return _kind(self) not in ("list", "map") or len(self) > 0

    def __dir__(self) -> list[str]:
        return [key for key in self._koine_client.keys(self) if isinstance(key, str)]

    def __str__(self) -> str:
        return str(self._koine_client.options(result="repr", wait=False).get(self))

    def __repr__(self) -> str:
        return f"<proxy of {self._koine_place}>"


def _kind(proxy: Proxy) -> str:
    target = proxy._koine_place.target
    return target.kind if isinstance(target, Handle) else "scope"


def _from_start(proxy: Proxy, key: Any) -> Any:
    return key + len(proxy) if isinstance(key, int) and key < 0 and _kind(proxy) == "list" else key


def _missing(proxy: Proxy, key: Any) -> LookupError:
    return IndexError(key) if _kind(proxy) == "list" else KeyError(key)


def _read(proxy: Proxy, key: Any) -> Any:
    place = proxy._koine_place.child(_from_start(proxy, key))
    value = proxy._koine_client.get(place)
    found = value._koine_place.target if isinstance(value, Proxy) else None
    # Python's and Ruby's methods come bound. Any other is called through its holder, to give it its `this`.
    if isinstance(found, Handle) and found.language not in ("python", "ruby") and place.target:
        value._koine_callee = place
    return value
