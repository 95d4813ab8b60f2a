"""What another language's object can do in Python. Attributes, calls and buffers are native: see proxy.cpp."""

from collections.abc import AsyncIterator, Callable, Generator, Iterator
from typing import Any, NoReturn

from . import (
    ITEM,
    MEMBER,
    MISSING,
    BufferProxy,
    CallableProxy,
    Proxy,
    close,
    display,
    get,
    has,
    identify,
    iterate,
    iterate_async,
    look_up,
    members,
    next_item,
    operate,
    remove_item,
    set_item,
)
from .containers import ForeignList, ForeignMap
from .errors import ForeignError
from .operators import ARITHMETIC, COMPARISONS


def _refuse(proxy: Proxy, problem: str) -> NoReturn:
    language, type_name, _ = identify(proxy)
    raise TypeError(f"this {language} {type_name} {problem}")


def _require(proxy: Proxy, problem: str, name: str, operand: object = None) -> Any:
    result = operate(proxy, name, operand)
    return _refuse(proxy, problem) if result is MISSING else result


def _or_else(result: Any, fallback: Any) -> Any:
    return fallback if result is MISSING else result


class ForeignObject(Proxy):
    __slots__ = ()
    # With a subscript and without this, Python would take every object for a sequence.
    __iter__: Any = None

    @look_up
    def __repr__(self) -> str:
        return display(self)

    @look_up
    def __str__(self) -> str:
        text = operate(self, "str")
        return text if isinstance(text, str) else display(self)

    def __format__(self, specification: str) -> str:
        return format(str(self), specification)

    __dir__ = look_up(members, ())

    @look_up
    def __bool__(self) -> bool:
        return bool(_or_else(operate(self, "bool"), True))

    @look_up
    def __eq__(self, other: object) -> Any:
        return self is other or _or_else(operate(self, "eq", other), NotImplemented)

    @look_up
    def __hash__(self) -> int:
        return hash(_or_else(operate(self, "hash"), id(self)))

    @look_up
    def __len__(self) -> Any:
        return _require(self, "has no len()", "len")

    def __contains__(self, item: object) -> bool:
        found = operate(self, "contains", item)
        if found is not MISSING:
            return bool(found)
        if self.__iter__ is not None:
            return item in (each for each in self.__iter__())
        return has(self, item, ITEM)

    def __getitem__(self, key: object) -> Any:
        if isinstance(key, slice):
            return _require(self, "cannot be sliced", "slice", [key.start, key.stop, key.step])
        found = get(self, key, ITEM)
        if found is MISSING:
            raise IndexError(f"there is no item {key}") if type(key) is int else KeyError(key)
        return found

    def __setitem__(self, key: object, value: object) -> None:
        set_item(self, key, value)

    def __delitem__(self, key: object) -> None:
        if not remove_item(self, key):
            raise KeyError(key)

    def __enter__(self) -> Any:
        return _require(self, "is no context manager", "enter")

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        thrown = error.value if isinstance(error, ForeignError) and error.value is not None else error
        return operate(self, "exit", thrown) is True

    def __reduce__(self) -> NoReturn:
        _refuse(self, "cannot be pickled or copied")


def _binary(name: str, reflected: bool) -> Callable[[Proxy, object], object]:
    return lambda self, other: _or_else(operate(self, name, other, reflected), NotImplemented)


def _unary(name: str) -> Callable[[Proxy], object]:
    return lambda self: _require(self, f"has no __{name}__", name)


for _name in (*ARITHMETIC, *(COMPARISONS.keys() - {"eq", "ne"})):
    setattr(ForeignObject, f"__{_name}__", _binary(_name, reflected=False))
for _name in ARITHMETIC:
    setattr(ForeignObject, f"__r{_name}__", _binary(_name, reflected=True))
for _name in ("neg", "pos", "invert", "abs", "int", "float"):
    setattr(ForeignObject, f"__{_name}__", _unary(_name))


class ForeignFunction(CallableProxy):
    __slots__ = ()

    @property
    def __name__(self) -> str:
        name = get(self, "name", MEMBER)
        return name if isinstance(name, str) and name else identify(self)[1]

    def __instancecheck__(self, instance: object) -> bool:
        if not identify(self)[2]:
            _refuse(self, "is no class")
        return isinstance(instance, Proxy) and operate(self, "instancecheck", instance) is True

    def __mro_entries__(self, bases: object) -> NoReturn:
        _refuse(self, "cannot be the base of a Python class: hold an instance of it instead")

    def __deepcopy__(self, memo: object) -> object:
        return self

    def __copy__(self) -> object:
        return self


class ForeignIterable(Proxy):
    __slots__ = ()

    def __iter__(self) -> Iterator[Any]:
        iterator: Any = iterate(self)
        if not isinstance(iterator, Proxy):
            yield from iterator
            return
        try:
            while (item := next_item(iterator)) is not MISSING:
                yield item
        except GeneratorExit:
            close(iterator)
            raise


class ForeignIterator(Proxy):
    __slots__ = ()

    def __iter__(self) -> Iterator[Any]:
        return self

    def __next__(self) -> Any:
        item = next_item(self)
        if item is MISSING:
            raise StopIteration
        return item

    def close(self) -> None:
        close(self)


class ForeignAsyncIterable(Proxy):
    __slots__ = ()

    async def __aiter__(self) -> AsyncIterator[Any]:
        steps = iterate_async(self)
        try:
            while step := await next_item(steps):
                yield step[0]
        except GeneratorExit:
            close(steps)
            raise


class ForeignPromise(Proxy):
    __slots__ = ()

    def __await__(self) -> Generator[Any, None, Any]:
        from .promises import future_of

        return future_of(self).__await__()


def proxy_class(kind: str, calls: bool, iterable: bool, iterator: bool, async_iterable: bool, has_buffer: bool) -> type:
    """A class with only the protocols that the object has, so that `callable` and `collections.abc` tell the truth."""
    container = {"list": ForeignList, "map": ForeignMap}.get(kind)
    abilities = {
        ForeignFunction: calls,
        ForeignPromise: kind == "promise",
        ForeignIterator: iterator and not container,
        ForeignIterable: iterable and not container,
        ForeignAsyncIterable: async_iterable,
        BufferProxy: has_buffer,
    }
    bases = (*(ability for ability, present in abilities.items() if present), container or ForeignObject)
    return type(f"Foreign{kind.title()}", bases, {"__slots__": (), "__module__": "koine"})
