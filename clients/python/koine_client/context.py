"""A connection with a set of options: what makes requests and reads their results."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal, TypedDict

from .connection import Connection
from .handles import Handle
from .places import Place, Where, place_of
from .request import OnDisplay, OnInput, OnOutput, Request
from .values import Encoder, decode

ResultForm = Literal["value", "ref", "repr", "display", "none"]

_SCRIPT_PARAMS = ("workspace", "timeout_ms", "output", "input", "as", "await")
# Of the parameters that options stand for, those that each method takes.
_OPTION_PARAMS = {
    method: params
    for methods, params in {
        "evaluate construct set has delete keys require iterate complete patch emit": _SCRIPT_PARAMS,
        "call": (*_SCRIPT_PARAMS, "concurrent"),
        "get": (*_SCRIPT_PARAMS, "fresh"),
        "workspace.finish": ("workspace", "timeout_ms", "output"),
        "check describe file.read file.write file.list": ("workspace", "timeout_ms"),
        "observe subscribe workspace.configure": ("workspace",),
        "job.wait": ("timeout_ms",),
    }.items()
    for method in methods.split()
}


class Options(TypedDict, total=False):
    workspace: str | None
    timeout: float | None
    on_output: OnOutput | None
    on_display: OnDisplay | None
    on_input: OnInput | None
    capture: bool
    result: ResultForm
    wait: bool
    concurrent: bool
    fresh: bool


@dataclass(frozen=True)
class Context:
    connection: Connection
    make_proxy: Callable[["Context", Place], Any]
    workspace: str | None = None
    timeout: float | None = None
    on_output: OnOutput | None = None
    on_display: OnDisplay | None = None
    on_input: OnInput | None = None
    capture: bool = False
    result: ResultForm = "value"
    wait: bool = True
    concurrent: bool = False
    fresh: bool = False

    def __post_init__(self) -> None:
        if self.timeout is not None and not 0 <= self.timeout < math.inf:
            raise ValueError(f"a timeout is a number of seconds, or 0 for none, not {self.timeout!r}")

    def for_proxies(self) -> "Context":
        """The form of one result is not handed on to what is later read from it."""
        is_plain = self.result == "value" and self.wait and not self.capture
        return self if is_plain else replace(self, result="value", wait=True, capture=False)

    def for_jobs(self) -> "Context":
        """The daemon keeps a job's output, and nobody is there to give it input."""
        return replace(self, on_output=None, on_display=None, on_input=None, capture=False)

    def encoder(self) -> Encoder:
        return Encoder(lambda function: self.connection.callbacks.register(function, self.for_proxies()))

    def proxy(self, tag: dict[str, Any]) -> Any:
        return self.make_proxy(self.for_proxies(), Place(Handle(tag, self.workspace, self.connection.ledger)))

    def decode(self, json: Any) -> Any:
        return decode(json, self.proxy)

    def around(self, place: Place) -> "Context":
        """A handle is valid only in the workspace that it came from."""
        if isinstance(place.target, Handle) and place.target.workspace != self.workspace:
            return replace(self, workspace=place.target.workspace)
        return self

    def request(self, method: str, params: dict[str, Any], where: Where | None = None) -> Request:
        if where is not None:
            place = place_of(where)
            root = {"target": Place(place.target)} if place.target else {"language": place.language}
            given = {name: value for name, value in {**root, "path": place.path or None}.items() if value}
            return self.around(place).request(method, given | params)
        if params.get("workspace", self.workspace) != self.workspace:
            return replace(self, workspace=params["workspace"]).request(method, params)
        encoder = self.encoder()
        encoded = {name: encoder.encode(value) for name, value in params.items()}
        request = Request(method, self._params_for(method) | encoded, self.decode)
        request.handles, request.timeout = encoder.handles, self.timeout
        request.on_output, request.on_display, request.on_input = self.on_output, self.on_display, self.on_input
        return request

    def _params_for(self, method: str) -> dict[str, Any]:
        is_captured = self.capture and method in ("evaluate", "call", "construct")
        params = {
            "workspace": self.workspace,
            "timeout_ms": None if self.timeout is None else math.ceil(self.timeout * 1000),
            "output": "capture" if is_captured else "stream" if self.on_output or self.on_display else None,
            "input": True if self.on_input else None,
            "as": None if self.result == "value" else self.result,
            "await": None if self.wait else False,
            "concurrent": self.concurrent or None,
            "fresh": self.fresh or None,
        }
        return {name: params[name] for name in _OPTION_PARAMS.get(method, ()) if params[name] is not None}
