"""`koine python`: turns a template's child into the interpreter that the same arguments would have started."""

import os
import sys
import zipimport
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from itertools import takewhile
from types import CodeType, ModuleType
from typing import Any

from . import (
    configure,
    configure_fixed,
    imports,
    koine_module,
    lifetime,
    main_module,
    own_signals,
    run_file,
    set_flag,
    template,
    threads,
)
from .command_line import Command, Declined
from .errors import exit_status
from .search_path import Installation, unlisted_folders, working_folder
from .stdio import Encodings

type Call = tuple[Callable[..., object], tuple[object, ...]]

_GLUE = os.path.dirname(__file__)
_INTERRUPTED = 130


def _is_archive(path: str) -> bool:
    try:
        zipimport.zipimporter(path)
    except ImportError:
        return False
    return True


def _dedent(code: str) -> str:
    lines = code.split("\n")
    margin = os.path.commonprefix([line.removesuffix(line.lstrip(" \t")) for line in lines if line.strip(" \t")])
    return "\n".join(line.removeprefix(margin) if line.strip(" \t") else "" for line in lines) if margin else code


class _LastResort:
    """Finds `koine` and the template's own folders where the stock interpreter would find nothing."""

    def __init__(self, koine: ModuleType) -> None:
        self._koine = koine
        self._is_bridged = False

    def find_spec(self, name: str, path: Sequence[str] | None = None, target: object = None) -> ModuleSpec | None:
        if name == "koine":
            return ModuleSpec(name, self)  # type: ignore[arg-type]
        return PathFinder.find_spec(name, lifetime.project_folders) if path is None else None

    def find_distributions(self, context: Any = None) -> Iterable[object]:
        """For `importlib.metadata`, through which pytest finds its plugins."""
        if getattr(context, "path", sys.path) is not sys.path:
            return ()
        from importlib.metadata import DistributionFinder, MetadataPathFinder

        wanted = DistributionFinder.Context(name=getattr(context, "name", None), path=unlisted_folders())
        return MetadataPathFinder.find_distributions(wanted)

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return self._koine

    def exec_module(self, module: ModuleType) -> None:
        if not self._is_bridged:
            self._is_bridged = True
            threads.install()
            imports.install(imports.BRIDGE)


class _Program:
    """Raises Declined, and changes nothing until it is started."""

    def __init__(self, words: list[str]) -> None:
        if not lifetime.is_unused():
            raise Declined("the workspace has run Python already")
        if (folder := working_folder()) is None:
            raise Declined("the working folder is gone")
        self.words = words
        self.command = command = Command(words)
        command.check_variables(template.STARTING_ENVIRONMENT)
        self.digit_limit = command.digit_limit()
        self.encodings = Encodings(command)
        self.installation = Installation(command)
        self.is_safe = "P" in command.switches
        # The file to run, the module to run, and `sys.path[0]`.
        self.file: str | None = None
        self.module = command.target if command.kind == "-m" else None
        self.first: str | None = None if self.is_safe else folder if command.kind == "-m" else ""
        if command.kind == "-":
            self._take_input()
        elif not command.kind:
            self._take_path(folder if command.target in ("", ".") else os.path.join(folder, command.target))
        elif any("\ud800" <= letter <= "\udfff" for letter in ("" if command.target.isascii() else command.target)):
            raise Declined(f"the argument of {command.kind} is not UTF-8")
        self.installation.check([] if self.first is None else [self.first], lifetime.project_folders)

    def _take_input(self) -> None:
        if os.isatty(0):
            raise Declined("Python would be interactive")
        self.file = "<stdin>"

    def _take_path(self, path: str) -> None:
        if os.path.normpath(path).startswith(("/dev/fd/", "/dev/std", "/proc/")):
            raise Declined(f"{path} means another file in each process")
        if os.path.isdir(path) or _is_archive(path):
            self.module, self.first = "__main__", path
        elif not os.path.isfile(path) or not os.access(path, os.R_OK):
            raise Declined(f"{path} is no readable file")
        else:
            with open(path, "rb") as file:
                if path.endswith(".pyc") or file.read(4)[2:] == b"\r\n" and b"\0" in file.read(12):
                    raise Declined(f"{path} is compiled")
            self.file = path
            self.first = None if self.is_safe else os.path.dirname(os.path.realpath(path))

    def _set_flags(self) -> None:
        command, switches = self.command, self.command.switches
        digits = sys.int_info.default_max_str_digits if self.digit_limit is None else self.digit_limit
        cache = command.option("pycache_prefix")
        for option, value in {
            "argv": command.argv,
            "bytes_warning": switches.count("b"),
            "int_max_str_digits": digits,
            "pycache_prefix": cache if cache and isinstance(cache, str) else None,
            "quiet": "q" in switches,
            "use_environment": "E" not in switches,
            "write_bytecode": "B" not in switches,
            "xoptions": command.options,
        }.items():
            configure(option, value)
        configure_fixed(self.encodings.utf8_mode, None if self.is_safe else self.first)
        for flag, value in {
            "isolated": int("I" in switches),
            "no_user_site": int("s" in switches),
            "safe_path": self.is_safe,
            "utf8_mode": int(self.encodings.utf8_mode),
        }.items():
            set_flag(sys.flags, vars(type(sys.flags))["__match_args__"].index(flag), value)
        sys.dont_write_bytecode = "B" in switches
        sys.orig_argv = [self.installation.executable, *self.words]

    def _set_warnings(self) -> None:
        if options := self.command.warning_options():
            warnings: Any = import_module("warnings")
            # Libraries would have added theirs later, and so in front.
            later = list(takewhile(lambda entry: entry not in template.STARTING_FILTERS, warnings.filters))
            warnings._processoptions(options)
            warnings.filters[:] = [*later, *(entry for entry in warnings.filters if entry not in later)]
        configure("warnoptions", options)

    def start(self) -> Call:
        top = lifetime.host_program()
        own_signals.take_all()
        self._set_flags()
        self.encodings.activate(is_buffered="u" not in self.command.switches)
        if self.command.option("faulthandler") or "faulthandler" in self.command.options:
            import_module("faulthandler").enable()
        koine = koine_module.withdraw()
        self.installation.activate()
        sys.meta_path.append(_LastResort(koine))
        self._set_warnings()
        if self.first is not None:
            sys.path.insert(0, self.first)
        if self.module is not None:
            return import_module("runpy")._run_module_as_main, (self.module, self.command.kind == "-m")
        if self.file is None:
            return exec, (self._compile(), top)
        top.update(__file__=self.file, __cached__=None)
        if not self.command.kind:
            top["__loader__"] = SourceFileLoader("__main__", self.file)
        return run_file, (self.file, top)

    def _compile(self) -> CodeType:
        source = _dedent(self.command.target + "\n")
        code = compile(source, "<string>", "exec", dont_inherit=True)
        import_module("linecache")._register_code(code, source, "<string>")
        return code


_program: _Program | None = None


def objection(words: list[str]) -> str | None:
    global _program
    try:
        _program = _Program(words)
    except Declined as reason:
        return os.fsencode(str(reason)).decode(errors="replace")
    return None


def prepare(words: list[str]) -> Call:
    global _program
    if _program is None or _program.words != words:
        _program = _Program(words)
    return _program.start()


def _without_glue(error: BaseException) -> BaseException:
    entry = error.__traceback__
    while entry and entry.tb_frame.f_code.co_filename.startswith(_GLUE):
        entry = entry.tb_next
    return error.with_traceback(entry)


def _report(error: BaseException) -> None:
    """As `PyErr_Print`, which would end the process itself if the hook exits."""
    parts = type(error), error, error.__traceback__
    vars(sys).update(zip(("last_type", "last_value", "last_traceback"), parts, strict=True), last_exc=error)
    if not hasattr(sys, "excepthook"):
        print("sys.excepthook is missing", file=sys.stderr)
        return sys.__excepthook__(*parts)
    try:
        sys.excepthook(*parts)
    except SystemExit:
        raise
    except BaseException as failure:
        print("Error in sys.excepthook:", file=sys.stderr)
        sys.__excepthook__(type(failure), _without_glue(failure), failure.__traceback__)
        print("\nOriginal exception was:", file=sys.stderr)
        sys.__excepthook__(*parts)


def conclude(failure: BaseException | None) -> int:
    """Does what follows the program's last line, and gives its status."""
    had_file = _program is not None and _program.file is not None
    for name in ("stderr", "stdout") if had_file else ():
        with suppress(Exception):
            getattr(sys, name).flush()
    if failure is not None and not isinstance(failure, SystemExit):
        try:
            _report(_without_glue(failure))
        except SystemExit as request:
            failure = request
    if isinstance(failure, SystemExit):
        is_long = isinstance(failure.code, int) and -(2**63) <= failure.code < 2**63
        return (int(failure.code or 0) if is_long else exit_status(failure)) & 0xFF
    for name in ("__file__", "__cached__") if had_file else ():
        main_module.real_globals().pop(name, None)
    return 0 if failure is None else _INTERRUPTED if isinstance(failure, KeyboardInterrupt) else 1
