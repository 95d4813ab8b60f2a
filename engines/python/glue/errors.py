"""The exceptions that stand for what happened in another language."""

import sys
from typing import Any

from . import Proxy


def is_special(name: str) -> bool:
    """Whether a member is Python's or the glue's, so that no owner is asked for it."""
    return (name.startswith("__") and name.endswith("__")) or name.startswith(("_koine", "_abc"))


class ForeignError(Exception):
    """What another language threw. `value` is the original, which it becomes again at home."""

    __module__ = "koine"

    def __init__(self, message: str = "", language: str = "", type: str = "", value: object = None) -> None:
        super().__init__(message)
        self.message = message
        self.language = language
        self.type = type
        self.value = value

    def __getattr__(self, name: str) -> Any:
        thrown = vars(self).get("value")
        if not isinstance(thrown, Proxy) or is_special(name):
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}", name=name, obj=self)
        return getattr(thrown, name)

    def __reduce__(self) -> tuple[object, ...]:
        return ForeignError, (self.message, self.language, self.type)


class Unwind(BaseException):
    """Another language's jump, such as a `break` out of a block, on its way through Python's frames."""

    __module__ = "koine"


def as_exception(thrown: Any) -> BaseException:
    """For what another language throws into a generator or a context manager."""
    from .mirrors import exception_of

    if isinstance(thrown, type) and issubclass(thrown, BaseException):
        return thrown()
    if isinstance(thrown, BaseException):
        return thrown
    error: BaseException = (
        exception_of(thrown) if isinstance(thrown, Proxy) else ForeignError(str(thrown), value=thrown)
    )
    return error


def as_thrown(error: BaseException | None) -> object:
    """The other way round."""
    return error.value if isinstance(error, ForeignError) and error.value is not None else error


def exit_status(request: SystemExit) -> int:
    if request.code is None:
        return 0
    if isinstance(request.code, int):
        return int(request.code) if -(2**31) <= request.code < 2**31 else 255
    print(request.code, file=sys.stderr)
    return 1
