"""Real classes that stand for foreign ones, since `except` and `class` take nothing else.

A mirror holds its proxy in `_koine_class`, and leaves Python as that. See "twin" in proxy.h.
"""

import sys
from typing import Any
from weakref import WeakSet

from . import Proxy, identify, lineage, twin, workspace_state
from .errors import ForeignError, is_special
from .functions import ForeignErrorClass


def proxy_of(kind: type) -> Any:
    """The foreign class that this one mirrors or extends."""
    return next(vars(base)["_koine_class"] for base in kind.__mro__ if is_mirror(base))


def is_mirror(kind: type) -> bool:
    return "_koine_class" in vars(kind)


class ForeignType(type):
    """The metaclass of a mirror, which passes for its proxy, and of a class that extends one."""

    def __new__(cls, name: str, bases: tuple[type, ...], namespace: dict[str, Any], **keywords: Any) -> Any:
        if cls is not ForeignType or "_koine_class" in namespace:
            return super().__new__(cls, name, bases, namespace, **keywords)
        from .extending import Extending, base_for

        extended = tuple(base_for(proxy_of(base), base) if type(base) is ForeignType else base for base in bases)
        return Extending(name, extended, namespace, **keywords)

    @property
    def _koine_twin(cls) -> object:
        return vars(cls).get("_koine_class")

    @property  # type: ignore[misc]
    def __class__(cls) -> type:
        return type(proxy_of(cls) if type(cls) is ForeignType else cls)

    @property
    def __signature__(cls) -> object:
        return proxy_of(cls).__signature__ if is_mirror(cls) else None

    def __getattr__(cls, name: str) -> Any:
        if is_special(name):
            raise AttributeError(f"type object {cls.__name__!r} has no attribute {name!r}")
        return getattr(proxy_of(cls), name)

    def __setattr__(cls, name: str, value: object) -> None:
        if type(cls) is ForeignType and not is_special(name):
            setattr(proxy_of(cls), name, value)
        else:
            super().__setattr__(name, value)

    def __dir__(cls) -> list[str]:
        return [*super().__dir__(), *dir(proxy_of(cls))]

    def __repr__(cls) -> str:
        return repr(proxy_of(cls)) if is_mirror(cls) else super().__repr__()

    def __instancecheck__(cls, instance: object) -> bool:
        if issubclass(type(instance), Proxy):
            return is_mirror(cls) and isinstance(instance, proxy_of(cls))
        return super().__instancecheck__(instance)

    def __call__(cls, /, *arguments: Any, **keywords: Any) -> Any:
        if type(cls) is not ForeignType:
            return super().__call__(*arguments, **keywords)
        made = proxy_of(cls)(*arguments, **keywords)
        if not issubclass(type(made), Proxy) or not isinstance(error := exception_of(made), MirroredError):
            return made
        error._koine_made = True
        return twin(made, error)


class MirroredError(ForeignError):
    """The root of the mirrors of errors' classes.

    One that Python made by calling its class can be raised, and until then reads and writes as its proxy does.
    """

    __module__ = "koine"
    _koine_twin: Any = None
    _koine_made = False

    def __class_getitem__(cls, key: object) -> Any:
        return proxy_of(cls)[key]

    def _koine_is_unraised(self) -> bool:
        return self._koine_made and self.__traceback__ is None

    def __str__(self) -> str:
        return str(self._koine_twin) if self._koine_is_unraised() else super().__str__()

    def __setattr__(self, name: str, value: object) -> None:
        if self._koine_is_unraised() and not is_special(name):
            setattr(self._koine_twin, name, value)
        else:
            super().__setattr__(name, value)

    @property
    def message(self) -> Any:
        return self._koine_twin.message if self._koine_is_unraised() else vars(self).get("message", str(self))

    @message.setter
    def message(self, text: str) -> None:
        vars(self)["message"] = text


class _Doc:
    """Asks the owner only when it is read."""

    def __get__(self, instance: object, kind: type) -> object:
        return proxy_of(kind).__doc__


def _mirror_bases(ancestors: list[Any]) -> tuple[type, ...]:
    bases: list[type] = []
    for ancestor in ancestors:
        if issubclass(type(ancestor), ForeignErrorClass):
            mirror = _mirror_of(ancestor)
            if not any(mirror in base.__mro__ for base in bases):
                bases.append(mirror)
    # It may extend one of Python's own.
    own = next((kind for kind in ancestors if isinstance(kind, type) and issubclass(kind, BaseException)), Exception)
    bases = bases or [MirroredError]
    return tuple(bases) if any(own in base.__mro__ for base in bases) else (*bases, own)


# The mirrors that extend no other. A class with an instance check of its own, as zod's are, is in no error's lineage.
_roots: WeakSet[type] = WeakSet()


def _admit(error: Any, mirror: type) -> None:
    """`except` asks no metaclass, so an error that passes the owner's check must really be of the class."""
    kind = type(error)
    if not is_mirror(kind) or mirror in kind.__mro__ or mirror.__module__ != error.language:
        return
    if isinstance(error.value, proxy_of(mirror)):
        namespace = {"_koine_class": proxy_of(kind), "__module__": kind.__module__}
        error.__class__ = ForeignType(kind.__name__, (kind, mirror), namespace)


def _classes_to_try(error: MirroredError) -> list[type]:
    """Each workspace has its own of PHP's built-in classes. An error that was of them all would keep them all alive."""
    names = {kind.__name__ for kind in type(error).__mro__ if is_mirror(kind)}
    given = tuple((workspace_state(False) or {}).get("error_classes", ()))
    namesakes = [mirror for mirror in given if mirror.__name__ in names]
    return namesakes + [root for root in tuple(_roots) if root.__name__ not in names]


def _mirror_of(kind: Any) -> Any:
    """For the proxy of an error's class."""
    if (known := twin(kind)) is not None:
        return known
    bases = _mirror_bases([ancestor for ancestor in lineage(kind) if ancestor is not kind])
    namespace = {"_koine_class": kind, "__module__": identify(kind)[0], "__doc__": _Doc()}
    mirror: Any = twin(kind, ForeignType(kind.__name__, bases, namespace))
    if bases[0] is MirroredError:
        _roots.add(mirror)
    return mirror


def give_mirror(kind: Any) -> Any:
    """To a script, which may name it in an `except` clause, even in the one that is running."""
    mirror = _mirror_of(kind)
    workspace_state(True).setdefault("error_classes", WeakSet()).add(mirror)
    if isinstance(pending := sys.exception(), MirroredError) and mirror in _classes_to_try(pending):
        _admit(pending, mirror)
    return mirror


def mirrored_error(message: str, language: str, type_name: str, thrown: Proxy) -> Any:
    """A ForeignError that is also of the class of what was thrown."""
    nearest = next((kind for kind in lineage(thrown) if issubclass(type(kind), ForeignErrorClass)), None)
    mirror = ForeignError if nearest is None else _mirror_of(nearest)
    error = mirror.__new__(mirror)
    error.args = (message,)
    vars(error).update(message=message, language=language, type=type_name, value=thrown)
    for other in _classes_to_try(error):
        _admit(error, other)
    return error


def message_of(thrown: Proxy) -> str:
    message = getattr(thrown, "message", None)
    return message if isinstance(message, str) else str(thrown)


def exception_of(thrown: Proxy) -> Any:
    """An exception that leaves Python as the foreign object, whether it is passed or raised."""
    language, type_name, _ = identify(thrown)
    error = mirrored_error(message_of(thrown), language, type_name, thrown)
    if isinstance(error, MirroredError):
        vars(error)["_koine_twin"] = thrown
    return error
