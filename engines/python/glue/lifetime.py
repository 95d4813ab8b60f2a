"""What the engine asks of the interpreter as a whole: to boot and to collect."""

import gc
import os
import site
import sys

from . import Proxy, internals

# What `python.paths` has added to `sys.path`.
_project_folders: list[str] = []


def boot(registry: Proxy, paths: list[bytes]) -> None:
    internals.check()
    from . import children, imports, koine_module, main_module, processes, signals, sys_module, threads

    sys_module.install()
    main_module.install()
    koine_module.install(registry)
    threads.install()
    processes.install()
    children.install()
    signals.install()
    imports.install()
    # A project's own packages come before the installed ones, and after the standard library.
    installed = [folder for folder in sys.path if folder in site.getsitepackages()]
    sys.path[:] = [folder for folder in sys.path if folder not in installed]
    standard = len(sys.path)
    for path in paths:
        site.addsitedir(os.fsdecode(path))
    _project_folders.extend(sys.path[standard:])
    sys.path.extend(installed)


def export_paths() -> None:
    """Lets a child Python find the project's packages."""
    folders = [*os.environ.get("PYTHONPATH", "").split(os.pathsep), *_project_folders]
    os.environ["PYTHONPATH"] = os.pathsep.join(dict.fromkeys(filter(None, folders)))


def collect() -> None:
    gc.collect()
