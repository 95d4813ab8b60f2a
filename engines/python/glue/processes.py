"""Keeps a script from replacing or ending the daemon, and gives the Pythons that it starts what they need."""

import errno
import os
import posix
import sys
from _signal import SIGKILL  # type: ignore[import-not-found]
from contextlib import suppress
from functools import partial
from os import execve
from typing import Any, NoReturn

from . import call_unguarded, end_request, is_private
from .main_module import folder_of
from .overrides import override

# The wait status that C gives where no shell starts.
_NO_SHELL = 127 << 8


def _refuse_exec(*arguments: object, **keywords: object) -> NoReturn:
    raise PermissionError(errno.EPERM, "exec would replace the daemon that runs this script; use subprocess or fork")


def _execve(path: object, argv: object, env: object) -> None:
    call_unguarded(execve, path, argv, env)


def _kill_with_children(pid: int) -> None:
    """They have no process group of their own, since that would take the terminal from them."""
    children = []
    with suppress(OSError), open(f"/proc/{pid}/task/{pid}/children") as listed:
        children = listed.read().split()
    with suppress(OSError):
        os.kill(pid, SIGKILL)
    for child in children:
        _kill_with_children(int(child))


def _system(command: str | bytes | os.PathLike[str]) -> int:
    """C's own goes on waiting through a stop. This one then ends the command."""
    line = os.fsencode(command)
    sys.audit("os.system", line)
    try:
        child = os.posix_spawn("/bin/sh", [b"sh", b"-c", b"--", line], None)
    except OSError:
        return _NO_SHELL
    try:
        return os.waitpid(child, 0)[1]
    except ChildProcessError:
        return -1
    except BaseException:
        _kill_with_children(child)
        with suppress(ChildProcessError):
            os.waitpid(child, 0)
        raise


def adapt_system() -> None:
    override(posix, os, system=_system)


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
