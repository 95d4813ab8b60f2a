"""Python values to and from the protocol's tagged JSON."""

import base64
import math
import numbers
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

from .errors import NotConvertible
from .handles import Handle
from .places import Earlier, Place, Remote, place_of

_LARGEST_SAFE = 2**53 - 1
_DEEPEST = 256


class PreciseTime(datetime):
    """An instant finer than a microsecond. Sent back, it keeps its `nanosecond` (0 to 999)."""

    nanosecond = 0


def tagged_bytes(data: bytes) -> Any:
    return _tag("bytes", base64.b64encode(data).decode())


class Encoder:
    """`handles` gathers those that were written, which must live until the daemon has read them."""

    def __init__(self, register_callback: Callable[[Callable[..., Any]], str]) -> None:
        self._register_callback = register_callback
        self.handles: list[Handle] = []

    def encode(self, value: Any, depth: int = 0) -> Any:
        if value is None or isinstance(value, bool | str):
            return value
        if isinstance(value, Remote | Place):
            return self._reference(place_of(value))
        if isinstance(value, numbers.Integral):
            whole = int(value)
            # Decimal is free of the limit on an integer's digits.
            return whole if abs(whole) <= _LARGEST_SAFE else _tag("int", str(Decimal(whole)))
        if isinstance(value, float):
            return value if math.isfinite(value) else _tag("float", str(Decimal(value)))
        if isinstance(value, bytes | bytearray | memoryview):
            return tagged_bytes(bytes(value))
        if isinstance(value, datetime):
            return _tag("time", _time_text(value))
        if depth >= _DEEPEST:
            raise NotConvertible(f"the value contains itself, or is nested more than {_DEEPEST} deep")
        if isinstance(value, list | tuple | set | frozenset):
            return [self.encode(item, depth + 1) for item in value]
        if isinstance(value, Mapping):
            if all(isinstance(key, str) and key != "$k" for key in value):
                return {key: self.encode(item, depth + 1) for key, item in value.items()}
            return _tag("map", [self.encode(pair, depth) for pair in value.items()])
        if callable(value):
            return {"$k": "callback", "id": self._register_callback(value)}
        raise NotConvertible(f"a {type(value).__name__} cannot be sent: only data, functions and proxies can")

    def _reference(self, place: Place) -> dict[str, Any]:
        if place.path or place.target is None:
            raise NotConvertible(f"{place} is a place, not a value: read it first")
        if isinstance(place.target, Earlier):
            return {"$k": "result", "of": place.target.request}
        self.handles.append(place.target)
        return {"$k": "ref", "id": place.target.id}


def decode(json: Any, make_proxy: Callable[[dict[str, Any]], Any]) -> Any:
    if isinstance(json, list):
        return [decode(item, make_proxy) for item in json]
    if not isinstance(json, dict):
        return json
    match json.get("$k"):
        case "ref":
            return make_proxy(json)
        case "int":
            return int(Decimal(json["value"]))
        case "float":
            return float(json["value"])
        case "bytes":
            return base64.b64decode(json["value"])
        case "time":
            return _read_time(json["value"])
        case "map":
            return _dict_of(decode(json["value"], make_proxy))
    return {key: decode(item, make_proxy) for key, item in json.items()}


def _tag(kind: str, value: Any) -> dict[str, Any]:
    return {"$k": kind, "value": value}


def _time_text(time: datetime) -> str:
    if time.utcoffset() is None:
        raise NotConvertible("a datetime with no time zone is no instant: give it a tzinfo")
    text = time.astimezone(UTC).isoformat(timespec="microseconds").removesuffix("+00:00")
    return f"{text}{getattr(time, 'nanosecond', 0):03}Z"


def _read_time(text: str) -> datetime:
    nanosecond = int(text.removesuffix("Z").partition(".")[2][6:] or 0)
    try:
        if not nanosecond:
            return datetime.fromisoformat(text)
        time = PreciseTime.fromisoformat(text)
    except ValueError:
        raise NotConvertible(f"the time {text} is outside the range of a datetime") from None
    time.nanosecond = nanosecond
    return time


def _dict_of(pairs: list[list[Any]]) -> dict[Any, Any]:
    result = {_hashable(key): value for key, value in pairs}
    if len(result) != len(pairs):
        raise NotConvertible("two keys of a map are the same key in Python")
    return result


def _hashable(key: Any) -> Any:
    if isinstance(key, dict):
        raise NotConvertible("a map cannot be the key of a dict")
    return tuple(map(_hashable, key)) if isinstance(key, list) else key
