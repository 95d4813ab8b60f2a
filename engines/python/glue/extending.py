"""Python classes with a foreign base. See "Extending a foreign class" in the manual.

An instance is a half, and the twin of the owner's half. The base's place among the ancestors is taken by a mirror.
"""

from abc import ABCMeta
from collections.abc import Callable, Iterator
from types import CodeType, FunctionType
from typing import Any, NoReturn
from weakref import WeakValueDictionary

from . import MISSING, Proxy, construct, identify, members, operate, twin
from .errors import is_special
from .main_module import main_globals
from .markers import Keywords, Live
from .mirrors import ForeignType, is_mirror, message_of, proxy_of
from .operators import ARITHMETIC, COMPARISONS

# What Python's syntax asks of a class, and so never of `__getattr__`.
_PROTOCOLS = (
    *ARITHMETIC,
    *(f"r{name}" for name in ARITHMETIC),
    *(COMPARISONS.keys() - {"ne"}),
    *("neg", "pos", "invert", "abs", "bool", "len", "contains", "getitem", "setitem", "delitem", "iter", "next"),
    *("hash", "str", "call", "await", "aiter", "enter", "exit", "aenter", "aexit", "fspath"),
)

# By the `id` of the proxy that each holds.
_bases: WeakValueDictionary[int, type] = WeakValueDictionary()


def _other_half(half: object) -> Any:
    return vars(half).get("_koine_half")


def _base_member(half: object, name: str) -> Any:
    other = _other_half(half)
    return MISSING if other is None or is_special(name) else operate(other, "base_member", name)


def _is_own(half: object, name: str) -> bool:
    """Whether the instance has it, or one of the classes that Python wrote."""
    foreign = _base_of(type(half)).__mro__
    return name in vars(half) or any(name in vars(kind) for kind in type(half).__mro__ if kind not in foreign)


class Extending(ForeignType, ABCMeta):
    def __call__(cls, /, *arguments: Any, **keywords: Any) -> Any:
        half = super().__call__(*arguments, **keywords)
        if isinstance(half, Half) and _other_half(half) is None:
            Half.__init__(half)
        return half


class Half:
    def __init__(self, /, *arguments: object, **keywords: object) -> None:
        if _other_half(self) is not None:
            raise TypeError(f"the foreign base of this {type(self).__name__} has been initialized already")
        construct(_counterpart(type(self)), lambda other: _join(self, other), *arguments, Keywords(keywords))
        if arguments and isinstance(self, BaseException):
            object.__setattr__(self, "args", (message_of(_other_half(self)),))

    @property
    def _koine_twin(self) -> object:
        if (other := _other_half(self)) is None:
            raise TypeError(f"this {type(self).__name__} cannot leave Python before it has called super().__init__()")
        return other

    def __getattr__(self, name: str) -> Any:
        if (found := _base_member(self, name)) is not MISSING:
            return found
        hint = "" if _other_half(self) is not None else ", and has not called super().__init__() yet"
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}{hint}", name=name, obj=self)

    def __setattr__(self, name: str, value: object) -> None:
        inherited = MISSING if is_special(name) or _is_own(self, name) else _base_member(self, name)
        # Data that happens to have the name of a method is the subclass's own.
        if inherited is MISSING or (callable(inherited) and not callable(value)):
            object.__setattr__(self, name, value)
        else:
            setattr(_other_half(self), name, value)

    def __dir__(self) -> list[str]:
        other = _other_half(self)
        return sorted({*object.__dir__(self), *(() if other is None else members(other))})

    def __reduce__(self) -> NoReturn:
        raise TypeError(f"this {type(self).__name__} has a foreign base, and cannot be pickled or copied")


def base_for(foreign: Any, *error_mirror: type) -> type:
    """What stands for a foreign class among the bases of a Python one."""
    if (base := _bases.get(id(foreign))) is None:
        namespace = {"_koine_class": foreign, "__module__": identify(foreign)[0]}
        base = _bases.setdefault(id(foreign), Extending(foreign.__name__, (Half, *error_mirror), namespace))
    return base


def _base_of(kind: type) -> type:
    base, *others = (each for each in kind.__mro__ if isinstance(each, Extending) and is_mirror(each))
    if others:
        raise TypeError(f"{kind.__name__} has two foreign bases, {base.__name__} and {others[0].__name__}")
    return base


class _Inherited:
    """A member of the foreign base, where `super()` looks for it: that never asks `__getattr__`."""

    def __init__(self, base: type, name: str) -> None:
        self._base, self._name = base, name

    def __get__(self, half: object, kind: type) -> Any:
        found = getattr(proxy_of(kind), self._name, MISSING) if half is None else _base_member(half, self._name)
        return getattr(super(self._base, kind if half is None else half), self._name) if found is MISSING else found


def _names_after_super(code: CodeType) -> Iterator[str]:
    if "super" in code.co_names:
        yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_after_super(constant)


def _functions_in(member: object) -> Iterator[FunctionType]:
    if isinstance(member, FunctionType):
        yield member
    if isinstance(member, (FunctionType, property, classmethod, staticmethod)):
        for part in ("__wrapped__", "fget", "fset"):
            yield from _functions_in(getattr(member, part, None))


def _counterpart(kind: type) -> Any:
    """The class that stands for this one in its base's language."""
    if (known := vars(kind).get("_koine_derived")) is not None:
        return known
    base = _base_of(kind)
    everything = [pair for each in reversed(kind.__mro__) if each not in base.__mro__ for pair in vars(each).items()]
    own = {name: member for name, member in everything if not is_special(name)}
    functions = (function for _, member in everything for function in _functions_in(member))
    for name in {*own, *(name for function in functions for name in _names_after_super(function.__code__))}:
        if not is_special(name):
            setattr(base, name, _Inherited(base, name))
    methods = [name for name, member in own.items() if _is_method(member)]
    subclass = {
        "name": kind.__name__,
        "methods": methods,
        "properties": [name for name in own if name not in methods],
        **{"has": _has, "read": _read, "write": _write},
    }
    made = operate(proxy_of(kind), "derive", subclass)
    if made is MISSING:
        raise TypeError(f"the {base.__module__} class {base.__name__} cannot be extended")
    counterpart = proxy_of(made) if isinstance(made, type) else made
    setattr(kind, "_koine_derived", counterpart)  # noqa: B010
    return counterpart


def _is_method(member: object) -> bool:
    is_function = callable(member) and hasattr(type(member), "__get__")
    return is_function or isinstance(member, classmethod)


def _forwarding(name: str) -> Callable[..., object]:
    return lambda half, /, *arguments, **keywords: getattr(half._koine_twin, name)(*arguments, **keywords)


def _join(half: Half, other: Proxy) -> None:
    vars(half)["_koine_half"] = other
    twin(other, half)
    # The owner's collector cannot see this half, so the workspace keeps it. Its scope drops this list as it ends.
    main_globals().setdefault("__koine_halves__", []).append(half)
    base = _base_of(type(half))
    if "_koine_has_protocols" not in vars(base):
        setattr(base, "_koine_has_protocols", True)  # noqa: B010
        for name in (f"__{protocol}__" for protocol in _PROTOCOLS):
            is_errors_text = name == "__str__" and isinstance(half, BaseException)
            if hasattr(other, name) and not is_errors_text:
                setattr(base, name, _forwarding(name))
    if isinstance(half, BaseException):
        vars(half).update(zip(("language", "type", "value"), (*identify(other)[:2], other), strict=True))


def _has(half: object, name: str) -> bool:
    return isinstance(half, Half) and not is_special(name) and _is_own(half, name)


def _living(half: object) -> Half:
    if not isinstance(half, Half):
        raise ReferenceError("this object has no Python half: its workspace has ended, or Python did not make it")
    return half


def _read(half: object, name: str) -> object:
    member = getattr(_living(half), name)
    return Live(member) if isinstance(member, (list, tuple, dict)) else member


def _write(half: object, name: str, value: object) -> None:
    object.__setattr__(_living(half), name, value)
