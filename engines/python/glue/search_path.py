"""Where the stock interpreter would look for a program's modules, and whether it would find those that are loaded."""

import os
import site
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder

from . import lifetime
from .command_line import Command, Declined
from .imports import spec_of

_sys = vars(sys)
# A change within this time of the last might leave a folder with the same stamp.
_COARSEST_STAMP_NS = 2_000_000_000
_RELEASE = f"{sys.version_info.major}.{sys.version_info.minor}"
_LIBRARY: str = _sys["_stdlib_dir"]
_STANDARD = (f"{os.path.dirname(_LIBRARY)}/python{_RELEASE.replace('.', '')}.zip", _LIBRARY, f"{_LIBRARY}/lib-dynload")

# For each top-level module of the template: its file, and the entry of the path that holds it.
_loaded: dict[str, tuple[str, str]] = {}
# The entries that preloaded libraries came from, each with the name of one.
_needed: dict[str, str] = {}
# What `_strangers_in` gives for the template's own entries. A change in one of them makes a new template.
_known_strangers: dict[str, set[str]] = {}
# Those of them that are folders: how each was stamped before it was read, and its `path_files`.
_stamps: dict[str, tuple[int, int, int]] = {}
_known_path_files: dict[str, list[str]] = {}
# Copies that the template's own path came to prefer, because a library changed it.
_passed_over: set[str] = set()


def working_folder() -> str | None:
    with suppress(OSError):
        return os.getcwd()
    return None


def _is_same(first: str, second: str) -> bool:
    with suppress(OSError):
        return first == second or os.path.samefile(first, second)
    return False


def _place_of(spec: ModuleSpec) -> str | None:
    """A namespace package is known by its first folder."""
    return spec.origin if spec.has_location else next(iter(spec.submodule_search_locations or ()), None)


def _stamp_of(entry: str) -> tuple[int, int, int] | None:
    with suppress(OSError):
        found = os.stat(entry)
        return found.st_ctime_ns, found.st_dev, found.st_ino
    return None


def _is_as_noted(entry: str) -> bool:
    return entry in _stamps and _stamp_of(entry) == _stamps[entry]


def _note_entry(entry: str) -> None:
    stamp, now = _stamp_of(entry), time.time_ns()
    _known_strangers[entry] = _strangers_in(entry)
    if stamp and stamp[0] + _COARSEST_STAMP_NS < now and os.path.isdir(entry):
        _known_path_files[entry] = path_files(entry)
        _stamps[entry] = stamp


def note_loaded_modules(preloaded: set[str]) -> None:
    for name, module in sys.modules.copy().items():
        if "." not in name and (spec := spec_of(module)) and spec.name == name and (place := _place_of(spec)):
            is_package = spec.has_location and spec.submodule_search_locations is not None
            entry = os.path.dirname(os.path.dirname(place) if is_package else place)
            _loaded[name] = place, entry
            if name in preloaded and entry in sys.path:
                _needed.setdefault(entry, name)
    for entry in filter(os.path.isabs, _current_path()):
        _note_entry(entry)
    _passed_over.update(copies_now(set(_loaded)).values())


def loaded_place(name: str) -> str:
    return _loaded[name][0]


def path_files(folder: str) -> list[str]:
    with suppress(OSError):
        return [f"{folder}/{name}" for name in sorted(os.listdir(folder)) if name.endswith(".pth") and name[0] != "."]
    return []


def _site_entries(folder: str) -> Iterator[str]:
    """What `site.addsitedir` would add, without running any code."""
    yield folder
    for file in _known_path_files[folder] if _is_as_noted(folder) else path_files(folder):
        with suppress(OSError), open(file, "rb") as lines:
            for line in map(os.fsdecode, lines):
                if line.strip() and not line.startswith(("#", "import ", "import\t")):
                    yield os.path.abspath(os.path.join(folder, line.rstrip()))


def _names_in(entry: str) -> Iterable[str]:
    """At least the loaded modules that it has a copy of."""
    try:
        return _loaded.keys() & {name.partition(".")[0] for name in os.listdir(entry or ".")}
    except FileNotFoundError:
        return ()
    except OSError:  # It may be an archive.
        return _loaded


def _strangers_in(entry: str) -> set[str]:
    return {name for name in _names_in(entry) if _loaded[name][1] != entry}


def _other_copies(names: set[str], path: list[str]) -> Iterator[tuple[str, str]]:
    for name in sorted(names):
        spec = PathFinder.find_spec(name, path)
        if spec and (found := _place_of(spec)) and not _is_same(found, loaded_place(name)):
            yield name, found


def _current_path() -> list[str]:
    return [entry for entry in (*sys.path, *lifetime.project_folders) if isinstance(entry, str)]


def copies_now(names: set[str]) -> dict[str, str]:
    """Those of these loaded modules that an import would now find elsewhere, and where."""
    path = _current_path()
    strangers = (_known_strangers[entry] if entry in _known_strangers else _strangers_in(entry) for entry in path)
    copies = _other_copies(names & set().union(*strangers), path)
    return {name: found for name, found in copies if found not in _passed_over}


def unlisted_folders() -> list[str]:
    """The template's own, where `sys.path` lacks them."""
    listed = [entry for entry in sys.path if isinstance(entry, str)]
    return [folder for folder in lifetime.project_folders if not any(_is_same(folder, entry) for entry in listed)]


class Installation:
    """The Python that the `koine` command would run: the active virtual environment's, or the embedded one."""

    def __init__(self, command: Command) -> None:
        self._command = command
        self.prefix = sys.base_prefix
        self.executable = self.base_executable = sys.executable
        self._has_system_packages = True
        if _is_same(plain := f"{sys.base_prefix}/bin/python", sys.executable):
            self.executable = self.base_executable = plain
        if (active := os.environ.get("VIRTUAL_ENV")) and os.path.exists(f"{active}/bin/python"):
            self._enter_environment(os.path.abspath(active))

    def _enter_environment(self, folder: str) -> None:
        try:
            with open(f"{folder}/pyvenv.cfg", encoding="utf-8") as lines:
                settings = {key.strip().lower(): value.strip() for key, _, value in (s.partition("=") for s in lines)}
        except (OSError, ValueError):
            raise Declined(f"the virtual environment {folder} has no readable pyvenv.cfg") from None
        python, home = f"{folder}/bin/python", settings.get("home", "")
        is_link = os.path.islink(python)
        is_copy = not is_link and settings.get("version") == sys.version.split()[0]
        if not _is_same(home, os.path.dirname(sys.executable)) or not (is_copy or _is_same(python, sys.executable)):
            raise Declined(f"the virtual environment {folder} belongs to another Python than the daemon's")
        self.prefix, self.executable = folder, python
        self.base_executable = sys.executable if is_link else f"{home}/python"
        self._has_system_packages = settings.get("include-system-site-packages", "true").lower() == "true"

    def _before_site(self) -> list[str]:
        return [*self._command.folders(), *_STANDARD]

    def _site_folders(self) -> list[str]:
        folders = site.getsitepackages([self.prefix]) if self.prefix != sys.base_prefix else []
        if self._has_system_packages:
            site.USER_BASE = site.USER_SITE = None
            folders += [] if "s" in self._command.switches else [site.getusersitepackages()]
            folders += site.getsitepackages([sys.base_prefix])
        return folders

    def check(self, first: list[str], last: list[str]) -> None:
        """`first` and `last` are what the program has at the two ends of its path."""
        from_site = [entry for folder in self._site_folders() for entry in _site_entries(folder)]
        path = list(dict.fromkeys([*first, *self._before_site(), *from_site, *last]))
        strangers = (_known_strangers[entry] if _is_as_noted(entry) else _strangers_in(entry) for entry in path)
        for name, found in _other_copies(set().union(*strangers), path):
            raise Declined(f"the program would import {found}, and the template has loaded {loaded_place(name)}")
        for needed, name in _needed.items():
            if needed not in path and not any(_is_same(needed, entry) for entry in path):
                raise Declined(f"the program would not find {name}, which the template has loaded from {needed}")

    def activate(self) -> None:
        _sys.update(
            executable=self.executable,
            _base_executable=self.base_executable,
            prefix=self.prefix,
            exec_prefix=self.prefix,
        )
        if spawn := sys.modules.get("multiprocessing.spawn"):
            spawn.set_executable(self.executable)
        sys.path[:] = dict.fromkeys(self._before_site())
        vars(site).update(PREFIXES=[self.prefix] * 2, ENABLE_USER_SITE=None, USER_BASE=None, USER_SITE=None)
        site.main()
