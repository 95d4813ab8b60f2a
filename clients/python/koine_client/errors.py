"""The daemon's errors, and the connection's, as exceptions."""

from typing import Any, NamedTuple


class KoineError(Exception):
    """`code` and `data` are the protocol's. An error that arose in the client has no code."""

    def __init__(self, message: str, code: int | None = None, data: dict[str, Any] | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.data = data or {}


class Frame(NamedTuple):
    language: str
    file: str
    line: int
    function: str


class ScriptError(KoineError):
    """A script raised. `frames` is its trace through every language, innermost first."""

    def __init__(self, message: str, code: int | None = None, data: dict[str, Any] | None = None) -> None:
        super().__init__(message, code, data)
        self.language: str = self.data.get("language", "")
        self.type: str = self.data.get("type", "")
        self.frames = [Frame(*map(frame.get, Frame._fields)) for frame in self.data.get("stack", [])]
        if self.frames:
            lines = [f'  File "{f.file}", line {f.line}, in {f.function} ({f.language})' for f in self.frames[::-1]]
            self.add_note("\n".join(["In the daemon (most recent call last):", *lines]))
        if cause := self.data.get("cause"):
            self.__cause__ = ScriptError(f"{cause['type']}: {cause['message']}", code, cause)


class TimedOut(KoineError):
    """The deadline passed. `data["stopped"]` is false where the code may still be running."""


class Cancelled(KoineError):
    """The request was cancelled."""


class Exited(KoineError):
    """The script called exit, with `data["status"]`."""


class NotFound(KoineError):
    """There is no such path, handle, language or module."""


class PastLimit(KoineError):
    """The request passed a limit, which the message names."""


class NotAllowed(KoineError):
    """The token is wrong, or does not allow this."""


class PatchTestFailed(KoineError):
    """A patch's `test` step failed, so none of it was applied."""


class NotConvertible(KoineError):
    """A value cannot cross without loss."""


class StoreUnavailable(KoineError):
    """The daemon could not store a write. The message says whether it may have happened."""

    @property
    def may_have_happened(self) -> bool | None:
        """The same, where the daemon tells it in `data`."""
        return self.data.get("may_have_happened")


class WorkspaceEnded(KoineError):
    """An isolated workspace's process is gone. `signal` or `status` says how it went, where that is known."""

    def __init__(self, message: str, code: int | None = None, data: dict[str, Any] | None = None) -> None:
        super().__init__(message, code, data)
        self.reason: str = self.data.get("reason", "")
        self.signal: int | None = self.data.get("signal")
        self.status: int | None = self.data.get("status")


class InvalidRequest(KoineError):
    """The daemon has no such method, or refused a parameter."""


class ConnectionFailed(KoineError, ConnectionError):
    """The request was not sent, so it is safe to try again."""


class ConnectionLost(KoineError, ConnectionError):
    """The connection ended after the request was sent. It may have run, and it is not sent again."""


_CLASSES: dict[int, type[KoineError]] = {
    -32000: ScriptError,
    -32001: TimedOut,
    -32002: Cancelled,
    -32003: Exited,
    -32004: NotFound,
    -32005: PastLimit,
    -32006: NotAllowed,
    -32007: PatchTestFailed,
    -32008: NotConvertible,
    -32009: WorkspaceEnded,
    -32010: StoreUnavailable,
    -32600: InvalidRequest,
    -32601: InvalidRequest,
    -32602: InvalidRequest,
}


def error_from(error: dict[str, Any]) -> KoineError:
    return _CLASSES.get(error["code"], KoineError)(error["message"], error["code"], error.get("data"))
