"""A connection with a set of options: what makes requests and reads their results."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal, TypedDict

from .connection import Connection
from .handles import Handle
from .places import Place, Where, place_of
from .request import OnOutput, Request
from .values import Encoder, decode

ResultForm = Literal["value", "ref", "repr", "none"]

# These take every option. Of the rest, some take all but the result's form, and some a workspace.
_SCRIPT_METHODS = {"evaluate", "call", "construct", "get", "set", "has", "delete", "keys", "require", "iterate"}
_SCRIPT_METHODS |= {"complete", "patch", "emit"}
_TIMED_METHODS = _SCRIPT_METHODS | {"workspace.finish"}
_WORKSPACE_METHODS = _TIMED_METHODS | {"observe", "subscribe", "workspace.configure"}


class Options(TypedDict, total=False):
    workspace: str | None
    timeout: float | None
    on_output: OnOutput | None
    result: ResultForm
    wait: bool
    concurrent: bool


@dataclass(frozen=True)
class Context:
    connection: Connection
    make_proxy: Callable[["Context", Place], Any]
    workspace: str | None = None
    timeout: float | None = None
    on_output: OnOutput | None = None
    result: ResultForm = "value"
    wait: bool = True
    concurrent: bool = False

    def __post_init__(self) -> None:
        if self.timeout is not None and not 0 <= self.timeout < math.inf:
            raise ValueError(f"a timeout is a number of seconds, or 0 for none, not {self.timeout!r}")

    def for_proxies(self) -> "Context":
        """The form of one result is not handed on to what is later read from it."""
        return self if self.result == "value" and self.wait else replace(self, result="value", wait=True)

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
        request.handles, request.timeout, request.on_output = encoder.handles, self.timeout, self.on_output
        return request

    def _params_for(self, method: str) -> dict[str, Any]:
        params: dict[str, Any] = {}
        if self.workspace is not None and method in _WORKSPACE_METHODS:
            params["workspace"] = self.workspace
        if method in _TIMED_METHODS:
            if self.timeout is not None:
                params["timeout_ms"] = math.ceil(self.timeout * 1000)
            if self.on_output:
                params["output"] = "stream"
        if method in _SCRIPT_METHODS:
            if self.result != "value":
                params["as"] = self.result
            if not self.wait:
                params["await"] = False
        if method == "call" and self.concurrent:
            params["concurrent"] = True
        return params
