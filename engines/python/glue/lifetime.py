"""What the engine asks of the interpreter as a whole: to boot, to collect and to end."""

import atexit
import gc
import io
import os
import site
import sys
from contextlib import suppress

from . import Proxy, imports, koine_module, main_module, processes, sys_module, threads


def boot(registry: Proxy, paths: list[bytes]) -> None:
    sys_module.install()
    main_module.install()
    koine_module.install(registry)
    threads.install()
    processes.install()
    imports.install()
    # A project's own packages come before the installed ones, and after the standard library.
    installed = [folder for folder in sys.path if folder in site.getsitepackages()]
    sys.path[:] = [folder for folder in sys.path if folder not in installed]
    for path in paths:
        site.addsitedir(os.fsdecode(path))
    sys.path.extend(installed)


def collect() -> None:
    gc.collect()


def join_threads() -> None:
    if threading := sys.modules.get("threading"):
        threading._shutdown()


def run_exit_hooks() -> None:
    atexit._run_exitfuncs()
    # The interpreter is never finalised, which is when it would flush the files that scripts left open.
    for file in gc.get_objects():
        if type(file) in (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom):
            with suppress(OSError, ValueError):
                file.flush()
