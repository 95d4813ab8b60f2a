"""What another language's object can do in Python. Attributes, calls and buffers are native: see proxy.cpp."""

from collections.abc import AsyncIterator, Callable, Generator, Iterator
from typing import Any, NoReturn

from . import (
    ITEM,
    MEMBER,
    MISSING,
    BufferProxy,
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
from .errors import as_exception, as_thrown
from .functions import ForeignClass, ForeignErrorClass, ForeignFunction, doc_of
from .operators import ARITHMETIC, COMPARISONS


def _refuse(proxy: Proxy, problem: str) -> NoReturn:
    language, type_name, _ = identify(proxy)
    raise TypeError(f"this {language} {type_name} {problem}")


def _require(proxy: Proxy, problem: str, name: str, operand: object = None) -> Any:
    result = operate(proxy, name, operand)
    return _refuse(proxy, problem) if result is MISSING else result


def _or_else(result: Any, fallback: Any) -> Any:
    return fallback if result is MISSING else result


def _yielded(step: list[Any], end: type[Exception]) -> Any:
    done, value = step
    if done:
        raise end if value is None else end(value)
    return value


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
        if hasattr(self, "__iter__"):
            return item in (each for each in self.__iter__())
        return has(self, item, ITEM)

    def __getitem__(self, key: object) -> Any:
        if isinstance(key, slice) and all(isinstance(bound, int | None) for bound in (key.start, key.stop, key.step)):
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
        return operate(self, "exit", as_thrown(error)) is True

    async def __aenter__(self) -> Any:
        entering = operate(self, "enter_async")
        return self.__enter__() if entering is MISSING else await entering

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        leaving = operate(self, "leave_async", as_thrown(error))
        return self.__exit__(kind, error, traceback) if leaving is MISSING else await leaving is True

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


class ForeignHandle(Proxy):
    """A file or socket, which is open already."""

    __slots__ = ()

    def __enter__(self) -> Any:
        return _or_else(operate(self, "enter"), self)


class ForeignLiteral(Proxy):
    """A symbol or `undefined`, which Python lacks. It leaves as that."""

    __slots__ = ()

    def __bool__(self) -> bool:
        return operate(self, "json_value") is not None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ForeignLiteral) and display(self) == display(other)

    def __hash__(self) -> int:
        return hash(display(self))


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

    def send(self, value: object, /) -> Any:
        if (step := operate(self, "send", value)) is not MISSING:
            return _yielded(step, StopIteration)
        if (owners := get(self, "send", MEMBER)) is not MISSING:
            return owners(value)
        return next(self) if value is None else _refuse(self, "is no generator, and takes no value")

    def throw(self, thrown: object, /) -> Any:
        error = as_exception(thrown)
        if (step := operate(self, "raise", as_thrown(error))) is MISSING:
            raise error
        return _yielded(step, StopIteration)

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

    async def asend(self, value: object, /) -> Any:
        return _yielded(await _require(self, "is no generator", "send", value), StopAsyncIteration)

    async def athrow(self, thrown: object, /) -> Any:
        step = _require(self, "is no generator", "raise", as_thrown(as_exception(thrown)))
        return _yielded(await step, StopAsyncIteration)

    async def aclose(self) -> None:
        close(iterate_async(self))

    def __anext__(self) -> Any:
        return self.asend(None)


class ForeignPromise(Proxy):
    __slots__ = ()

    def __await__(self) -> Generator[Any, None, Any]:
        from .promises import future_of

        return future_of(self).__await__()


def _class_of_role(role: str) -> list[type]:
    match role:
        case "decimal" | "fraction":
            from .exact import ForeignNumber

            return [ForeignNumber]
        case "path" | "file":
            from .foreign_files import ForeignFile, ForeignPath

            return [ForeignPath] if role == "path" else [ForeignFile, ForeignHandle]
    classes = {"socket": ForeignHandle, "literal": ForeignLiteral, "error_class": ForeignErrorClass}
    return [classes[role]] if role in classes else []


def proxy_class(
    kind: str,
    role: str,
    calls: bool,
    iterable: bool,
    iterator: bool,
    async_iterable: bool,
    has_buffer: bool,
    is_class: bool,
) -> type:
    """A class with only the protocols that the object has, so that `callable` and `collections.abc` tell the truth."""
    container = {"list": ForeignList, "map": ForeignMap}.get(kind)
    abilities = {
        ForeignClass: is_class,
        ForeignFunction: calls,
        ForeignPromise: kind == "promise",
        ForeignIterator: iterator and not container,
        ForeignIterable: iterable and not container,
        ForeignAsyncIterable: async_iterable,
        BufferProxy: has_buffer,
    }
    present = (ability for ability, has_it in abilities.items() if has_it)
    namespace = {"__slots__": (), "__module__": "koine", "__doc__": property(doc_of) if calls else None}
    return type(f"Foreign{kind.title()}", (*_class_of_role(role), *present, container or ForeignObject), namespace)
