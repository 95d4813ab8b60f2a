"""Keeps a script from replacing or ending the daemon, and gives the Pythons that it starts what they need."""

import errno
import os
import posix
from functools import partial
from os import execve
from typing import Any, NoReturn

from . import call_unguarded, end_request, is_private
from .main_module import folder_of
from .overrides import override


def _refuse_exec(*arguments: object, **keywords: object) -> NoReturn:
    raise PermissionError(errno.EPERM, "exec would replace the daemon that runs this script; use subprocess or fork")


def _execve(path: object, argv: object, env: object) -> None:
    call_unguarded(execve, path, argv, env)


def adapt_multiprocessing(multiprocessing: Any) -> None:
    """Only a fork gives a child the functions of evaluated code, which no file holds."""
    default = multiprocessing.context._default_context
    default._default_context = default.get_context("fork")


def adapt_spawn(spawn: Any) -> None:
    """A spawned child runs the script's file again, so that must be Python, and its neighbours must be found."""
    stock_prepare = spawn.get_preparation_data

    def prepare(name: str) -> dict[str, Any]:
        data: dict[str, Any] = stock_prepare(name)
        script = data.pop("init_main_from_path", "")
        data["sys_path"].append(folder_of(script) if script else os.getcwd())
        if script.lower().endswith(".py") and os.path.isfile(script):
            data["init_main_from_path"] = script
        return data

    spawn.get_preparation_data = prepare


def install() -> None:
    if is_private():
        override(posix, os, execv=partial(call_unguarded, os.execv), execve=_execve)
    else:
        override(posix, os, execv=_refuse_exec, execve=_refuse_exec, _exit=lambda status: end_request(status))
