"""What both clients' `open_workspace` share."""

import contextlib
import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict

from .errors import KoineError


class Limits(TypedDict, total=False):
    memory_bytes: int
    cpu_seconds: int
    processes: int
    open_files: int


class Opening(TypedDict, total=False):
    template: str
    cwd: str | os.PathLike[str]
    env: Mapping[str, str | bytes | None]
    replace_env: bool
    umask: int
    args: Sequence[Any]
    limits: Limits
    idle_ms: int
    late_output: Literal["log", "next"]
    node: str


def opening_params(workspace: str | None, opening: Opening) -> dict[str, Any]:
    given = {"workspace": workspace, **opening}
    return {
        name: os.fspath(value) if isinstance(value, os.PathLike) else value
        for name, value in given.items()
        if value is not None
    }


def sparing(raised: tuple[object, ...]) -> contextlib.AbstractContextManager[None]:
    """A failure to close must not hide the block's own error, which may say that a request may have run."""
    return contextlib.suppress(KoineError) if raised[0] else contextlib.nullcontext()
