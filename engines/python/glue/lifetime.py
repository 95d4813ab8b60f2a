"""What the engine asks of the interpreter as a whole: to boot, and to host workspaces or a program."""

import os
import posix
import site
import sys
from typing import Any

from . import NameFinder, Proxy, internals, is_isolated, is_private, main_module, top_level

# What `python.paths` has added to `sys.path`.
project_folders: list[str] = []
# What the process has been adapted to. A template is left as the stock interpreter, since a child may stand in for it.
_purpose: str | None = None


def _adapt_daemon() -> None:
    from . import children, imports, processes, signals, sys_module, threads

    sys_module.install()
    main_module.install()
    threads.install()
    processes.install()
    children.install()
    signals.install()
    imports.install(imports.DAEMON)


def _follow_variables() -> None:
    """A workspace's environment may add to what the template's gave it as the interpreter started."""
    from .command_line import Command

    command = Command([])
    if options := [option for option in command.warning_options() if option not in sys.warnoptions]:
        sys.warnoptions.extend(options)
        __import__("warnings")._processoptions(options)
    if folders := [folder for folder in command.folders() if folder not in sys.path]:
        sys.path[:0] = folders
        site.execsitecustomize()


def _adapt_isolated() -> None:
    from . import bytecode, imports, own_signals, processes, sys_module, threads

    sys_module.install()
    main_module.install()
    threads.install()
    processes.adapt_system()
    own_signals.install()
    bytecode.install()
    imports.install(imports.WORKSPACE)
    # Even to find that there are none takes `os.environ` a tenth of a first evaluation.
    if not posix.environ.keys().isdisjoint((b"PYTHONPATH", b"PYTHONWARNINGS")):
        _follow_variables()
    if project_folders:
        export_paths()


def boot(registry: Proxy, paths: list[bytes]) -> None:
    internals.check()
    from . import koine_module

    koine_module.install(registry)
    if is_isolated():
        from . import template  # noqa: F401  (It notes how the interpreter started.)
    else:
        _adapt_daemon()
    # A project's own packages come before the installed ones, and after the standard library.
    installed = [folder for folder in sys.path if folder in site.getsitepackages()]
    sys.path[:] = [folder for folder in sys.path if folder not in installed]
    standard = len(sys.path)
    for path in paths:
        site.addsitedir(os.fsdecode(path))
    project_folders.extend(sys.path[standard:])
    sys.path.extend(installed)


def is_unused() -> bool:
    return _purpose is None


def host_program() -> dict[str, Any]:
    """Gives its top level."""
    global _purpose
    _purpose = "program"
    return main_module.occupy({})


def new_globals(finder: NameFinder) -> dict[str, Any]:
    global _purpose
    if _purpose == "program":
        return main_module.real_globals()
    if _purpose is None and is_isolated():
        _purpose = "workspace"
        _adapt_isolated()
    names = top_level.fresh_globals(finder)
    return main_module.occupy(names) if is_private() else names


def export_paths() -> None:
    """Lets a child Python find the project's packages."""
    folders = [*os.environ.get("PYTHONPATH", "").split(os.pathsep), *project_folders]
    os.environ["PYTHONPATH"] = os.pathsep.join(dict.fromkeys(filter(None, folders)))
