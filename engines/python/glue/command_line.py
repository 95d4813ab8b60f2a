"""What the stock interpreter would make of its arguments and its start-up variables."""

import os
import posix
from collections.abc import Iterator, Mapping

_SWITCHES = "bBEIPqsu"
# Each of these means the same as a switch or an -X option.
_SWITCH_VARIABLES = {
    "PYTHONDONTWRITEBYTECODE": "B",
    "PYTHONNOUSERSITE": "s",
    "PYTHONUNBUFFERED": "u",
}
_OPTION_VARIABLES = {
    "faulthandler": "PYTHONFAULTHANDLER",
    "int_max_str_digits": "PYTHONINTMAXSTRDIGITS",
    "pycache_prefix": "PYTHONPYCACHEPREFIX",
    "utf8": "PYTHONUTF8",
}
# They act while the interpreter starts, so they hold only if the template had the same.
_FIXED_VARIABLES = (
    "LD_LIBRARY_PATH",
    "LD_PRELOAD",
    "PYTHON_CONTEXT_AWARE_WARNINGS",
    "PYTHON_CPU_COUNT",
    "PYTHON_DISABLE_REMOTE_DEBUG",
    "PYTHON_FROZEN_MODULES",
    "PYTHON_GIL",
    "PYTHON_JIT",
    "PYTHON_THREAD_INHERIT_CONTEXT",
    "PYTHONHASHSEED",
    "PYTHONMALLOC",
    "PYTHONNODEBUGRANGES",
    "PYTHONOPTIMIZE",
    "PYTHONPLATLIBDIR",
    "PYTHONTZPATH",
    "PYTHONWARNDEFAULTENCODING",
)
# Neither the job nor the template may have these.
_REFUSED_VARIABLES = (
    "PYTHON_PERF_JIT_SUPPORT",
    "PYTHONCOERCECLOCALE",
    "PYTHONDEBUG",
    "PYTHONDEVMODE",
    "PYTHONEXECUTABLE",
    "PYTHONHOME",
    "PYTHONINSPECT",
    "PYTHONMALLOCSTATS",
    "PYTHONPERFSUPPORT",
    "PYTHONPROFILEIMPORTTIME",
    "PYTHONTRACEMALLOC",
    "PYTHONVERBOSE",
)


class Declined(Exception):
    """Says why only the stock interpreter can run the program."""


class Command:
    """Raises Declined for whatever a running interpreter cannot honour."""

    def __init__(self, words: list[str]) -> None:
        self.switches = ""
        self.warnings: list[str] = []
        self.options: dict[str, str | bool] = {}
        # "-c", "-m", "-", or "" for a path. The target is the code, module or path.
        self.kind, self.target = "-", ""
        self.argv = [""]
        self._read(iter(words))
        if "I" in self.switches:
            self.switches += "EPs"
        for name, switch in _SWITCH_VARIABLES.items():
            if self.variable(name) not in ("", "0"):
                self.switches += switch
        if self.variable("PYTHONSAFEPATH"):
            self.switches += "P"

    def _read(self, words: Iterator[str]) -> None:
        for word in words:
            if word == "--":
                if (path := next(words, None)) is not None:
                    self._take_path(path, words)
            elif word == "-" or not word.startswith("-"):
                self._take_path(word, words)
            elif word.startswith("--"):
                raise Declined(f"a running Python cannot honour {word}")
            else:
                self._read_flags(word[1:], words)

    def _take_path(self, path: str, rest: Iterator[str]) -> None:
        self.kind, self.target, self.argv = "-" if path == "-" else "", path, [path, *rest]

    def _read_flags(self, letters: str, words: Iterator[str]) -> None:
        rest = letters.lstrip(_SWITCHES)
        self.switches += letters.removesuffix(rest)
        if not rest:
            return
        flag = f"-{rest[0]}"
        if flag not in ("-c", "-m", "-W", "-X"):
            raise Declined(f"a running Python cannot honour {flag}")
        if (value := rest[1:] or next(words, None)) is None:
            raise Declined(f"{flag} lacks its argument")
        if flag == "-W":
            self.warnings.append(value)
        elif flag == "-X":
            name, sign, setting = value.partition("=")
            if name not in _OPTION_VARIABLES or name in self.options:
                raise Declined(f"a running Python cannot honour -X {value}")
            self.options[name] = setting if sign else True
        else:
            self.kind, self.target, self.argv = flag, value, [flag, *words]

    def variable(self, name: str) -> str:
        # Most are not set, which `os.environ.get` finds out by raising two exceptions.
        is_set = name.encode() in posix.environ
        return os.environ[name] if is_set and not ("E" in self.switches and name.startswith("PYTHON")) else ""

    def option(self, name: str) -> str | bool:
        """An -X option, or else its variable. Empty where there is neither."""
        return self.options.get(name, self.variable(_OPTION_VARIABLES[name]))

    def folders(self) -> list[str]:
        given = self.variable("PYTHONPATH")
        return list(dict.fromkeys(map(os.path.abspath, given.split(os.pathsep)))) if given else []

    def warning_options(self) -> list[str]:
        on_bytes = ([], ["default::BytesWarning"], ["error::BytesWarning"])[min(self.switches.count("b"), 2)]
        from_variable = filter(None, self.variable("PYTHONWARNINGS").split(","))
        return list(dict.fromkeys([*from_variable, *self.warnings, *on_bytes]))

    def digit_limit(self) -> int | None:
        given = self.option("int_max_str_digits")
        if given == "" and "int_max_str_digits" not in self.options:
            return None
        if (
            isinstance(given, str)
            and given.isascii()
            and given.isdigit()
            and (given == "0" or 640 <= int(given) < 2**31)
        ):
            return int(given)
        raise Declined("the limit on an integer's digits is not valid")

    def check_variables(self, template: Mapping[str, str]) -> None:
        for name in _REFUSED_VARIABLES:
            if self.variable(name):
                raise Declined(f"a running Python cannot honour {name}")
        # A warning filter can be added, but not taken back.
        for name in (*_FIXED_VARIABLES, *_REFUSED_VARIABLES, *({"PYTHONWARNINGS"} & template.keys())):
            if self.variable(name) != template.get(name, ""):
                raise Declined(f"{name} is not as it was when the template started")
