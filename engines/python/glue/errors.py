"""The exceptions that stand for what happened in another language."""

import sys


class ForeignError(Exception):
    """What another language threw. `value` is the original, which it becomes again at home."""

    __module__ = "koine"

    def __init__(self, message: str = "", language: str = "", type: str = "", value: object = None) -> None:
        super().__init__(message)
        self.message = message
        self.language = language
        self.type = type
        self.value = value

    def __reduce__(self) -> tuple[object, ...]:
        return ForeignError, (self.message, self.language, self.type)


class Unwind(BaseException):
    """Another language's jump, such as a `break` out of a block, on its way through Python's frames."""

    __module__ = "koine"


def exit_status(request: SystemExit) -> int:
    if request.code is None:
        return 0
    if isinstance(request.code, int):
        return int(request.code) if -(2**31) <= request.code < 2**31 else 255
    print(request.code, file=sys.stderr)
    return 1
