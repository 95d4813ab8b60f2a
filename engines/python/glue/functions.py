"""What another language's functions and classes can do in Python, besides being called."""

from typing import Any, NoReturn

from . import MEMBER, MISSING, CallableProxy, Proxy, get, identify, lineage, operate, twin


def _described(function: Proxy, part: str) -> Any:
    signature = operate(function, "signature")
    return None if signature is MISSING else signature[part]


def doc_of(function: Proxy) -> Any:
    return _described(function, "doc")


def _refuse_as_class(function: Proxy) -> NoReturn:
    raise TypeError("this {} {} is no class".format(*identify(function)))


class ForeignFunction(CallableProxy):
    __slots__ = ()

    @property
    def __name__(self) -> str:
        name = _described(self, "name") or get(self, "name", MEMBER)
        return name if isinstance(name, str) and name else identify(self)[1]

    @property
    def __signature__(self) -> object:
        from .signatures import to_signature

        parameters = _described(self, "parameters")
        return None if parameters is None else to_signature(parameters)

    def __instancecheck__(self, instance: object) -> bool:
        _refuse_as_class(self)

    def __mro_entries__(self, bases: object) -> tuple[type]:
        _refuse_as_class(self)

    def __deepcopy__(self, memo: object) -> object:
        return self

    def __copy__(self) -> object:
        return self


class ForeignClass(ForeignFunction):
    __slots__ = ()

    def __init__(self, half: Any, /, *arguments: object, **keywords: object) -> None:
        """For `Base.__init__(self, ...)` in a subclass. No proxy is ever initialized."""
        from .extending import Half

        Half.__init__(half, *arguments, **keywords)

    @property
    def __bases__(self) -> tuple[object, ...]:
        """With this, `issubclass` takes it as its first argument."""
        return tuple(twin(parent) or parent if isinstance(parent, Proxy) else parent for parent in lineage(self)[1:2])

    def __instancecheck__(self, instance: Any) -> bool:
        if isinstance(instance, Proxy) or hasattr(type(instance), "_koine_counterpart"):
            return operate(self, "instancecheck", instance) is True
        return ForeignClass.__subclasscheck__(self, type(instance))

    def __subclasscheck__(self, kind: Any) -> bool:
        if isinstance(kind, type):
            kind = next((vars(base)["_koine_class"] for base in kind.__mro__ if "_koine_class" in vars(base)), None)
        elif not isinstance(kind, ForeignClass):
            raise TypeError("issubclass() arg 1 must be a class")
        return kind is not None and any(ancestor is self for ancestor in lineage(kind))

    def __mro_entries__(self, bases: object) -> tuple[type]:
        from .extending import base_for

        return (base_for(self),)


class ForeignErrorClass(ForeignClass):
    """Scripts get its mirror: see mirrors.py."""

    __slots__ = ()
