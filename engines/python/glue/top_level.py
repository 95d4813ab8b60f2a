"""A workspace's top level: an exact dict, so that scripts run as fast as on the stock interpreter."""

import builtins
import gc
import keyword
import sys
from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

from . import MISSING, NameFinder, Proxy, access, identify, restore_finder, workspace_state
from .main_module import main_globals

type Globals = dict[str, Any]

# How many objects `unbind_foreign` looks at under one name.
_SEARCH_LIMIT = 20_000


def _is_special(name: str) -> bool:
    return name.startswith("__") and name.endswith("__")


class Builtins(NameFinder):
    """A workspace's `__builtins__`. Code takes that name for the module or for its dict, so this acts as both."""

    __slots__ = ()

    def __getattr__(self, name: str) -> Any:
        return getattr(builtins, name)

    def __setattr__(self, name: str, value: object) -> None:
        setattr(builtins, name, value)

    def __dir__(self) -> list[str]:
        return dir(builtins)

    def __repr__(self) -> str:
        return repr(builtins)

    def __reduce__(self) -> tuple[object, ...]:
        return __import__, ("builtins",)


for _name in ("__contains__", "__iter__", "__len__", "__setitem__", "get", "keys", "values", "items", "copy"):
    setattr(Builtins, _name, staticmethod(getattr(vars(builtins), _name)))


def fresh_globals(finder: NameFinder) -> Globals:
    return {
        "__name__": "__main__",
        "__doc__": None,
        "__package__": None,
        "__loader__": None,
        "__spec__": None,
        "__builtins__": finder,
    }


def _declared(top: Globals) -> Globals:
    return {name: value for name, value in top.copy().items() if isinstance(name, str) and not _is_special(name)}


class TopLevel:
    """`koine.python`."""

    __slots__ = ("top",)

    def __init__(self, top: Globals) -> None:
        object.__setattr__(self, "top", top)

    def __getattribute__(self, name: str) -> Any:
        top = _top_of(self)
        if (found := top.get(name, MISSING)) is not MISSING:
            return found
        if name == "__dict__":
            return _declared(top)
        return object.__getattribute__(self, name) if name == "__class__" else getattr(builtins, name)

    def __setattr__(self, name: str, value: object) -> None:
        _top_of(self)[name] = value

    def __delattr__(self, name: str) -> None:
        top = _top_of(self)
        before_deleting(top)
        if top.pop(name, MISSING) is MISSING:
            raise AttributeError(f"{name!r} is built in, and cannot be deleted")

    def __dir__(self) -> list[str]:
        return list(_declared(_top_of(self)))

    def __repr__(self) -> str:
        return "<koine.python>"


def _top_of(names: TopLevel) -> Globals:
    top: Globals = object.__getattribute__(names, "top")
    return top


def enter_file(top: Globals, filename: str) -> None:
    if top.get("__file__") != filename:
        top["__file__"] = filename
        if state := workspace_state(False):
            state.pop("argv", None)


def before_deleting(top: Globals) -> None:
    """A name is about to go, after which the functions that read it may find another language's."""
    for value in _declared(top).values():
        for function in vars(value).values() if issubclass(type(value), type) else (value,):
            restore_finder(function)


def note_classes(bodies: list[CodeType]) -> None:
    """For `sources.py`."""
    workspace_state(True).setdefault("classes", {}).update((body.co_qualname, body) for body in bodies)


def _call(function: Any, arguments: Any, keywords: Any) -> Any:
    return function(*arguments, **keywords)


def call_from_top(function: object, /, *arguments: object, **keywords: object) -> Any:
    """Calls from a frame whose globals are the current workspace's."""
    return FunctionType(_call.__code__, main_globals())(function, arguments, keywords)


def definitions(top: Globals) -> list[str]:
    return [name for name, value in _declared(top).items() if callable(value)]


def import_library(name: str) -> ModuleType:
    __import__(name)
    return sys.modules[name]


def completions(top: Globals, path: list[str]) -> list[str]:
    if not path:
        return [*_declared(top), *access.members(builtins), *keyword.kwlist, *keyword.softkwlist]
    try:
        target = top[path[0]] if path[0] in top else top["__builtins__"][path[0]]
        for name in path[1:]:
            target = getattr(target, name)
        return [name for name in dir(target) if isinstance(name, str) and not _is_special(name)]
    except Exception:
        return []


def _parts(value: object, top: Globals) -> Iterator[object]:
    """What `value` holds as data. Libraries' modules, classes and functions hold none of a workspace's."""
    kind = type(value)
    if value is top or issubclass(kind, ModuleType):
        return
    if isinstance(value, FunctionType):
        yield from (value.__closure__, value.__defaults__, value.__kwdefaults__, value.__dict__)
    elif not issubclass(kind, type) or vars(value).get("__module__") == "__main__":
        yield from gc.get_referents(value)


def _holds_foreign(root: object, top: Globals) -> bool:
    seen = {id(root)}
    found: list[Any] = [root]
    for value in found:
        if issubclass(type(value), Proxy) and identify(value)[0] != "koine":
            return True
        if issubclass(type(value), type) and hasattr(type(value), "_koine_twin"):
            return True
        if len(found) > _SEARCH_LIMIT or not gc.is_tracked(value):
            continue
        for part in _parts(value, top):
            if id(part) not in seen and type(part) not in (int, float, str):
                seen.add(id(part))
                found.append(part)
    return False


def unbind_foreign(top: Globals) -> None:
    for name, value in _declared(top).items():
        if _holds_foreign(value, top):
            top.pop(name, None)
