"""Another language's lists and maps, with the methods of `list` and `dict`. Each method is one atomic edit."""

import operator
from collections.abc import (
    Callable,
    ItemsView,
    Iterable,
    Iterator,
    KeysView,
    Mapping,
    MappingView,
    MutableMapping,
    MutableSequence,
    ValuesView,
)
from contextlib import suppress
from reprlib import recursive_repr
from typing import Any, Self, SupportsIndex

from . import (
    ITEM,
    MISSING,
    TO_END,
    Proxy,
    contents,
    deep_copy,
    get,
    has,
    keys,
    look_up,
    members,
    portion,
    remove_item,
    revise,
    set_item,
    size,
    splice,
)

# A map with more keys than this gives its first one before the rest are read.
_FEW_KEYS = 256


def _names(proxy: Proxy) -> list[str]:
    names = [name for name in dir(type(proxy)) if not name.startswith("_")] + members(proxy)
    if isinstance(proxy, ForeignMap):
        names += (key for key in keys(proxy) if isinstance(key, str) and key.isidentifier())
    return names


def _clamped(index: SupportsIndex) -> int:
    return max(-TO_END, min(operator.index(index), TO_END))


def _bounds(part: slice) -> tuple[int | None, int | None, int]:
    step = 1 if part.step is None else operator.index(part.step)
    if step == 0:
        raise ValueError("slice step cannot be zero")
    start, stop = (None if bound is None else _clamped(bound) for bound in (part.start, part.stop))
    return start, stop, step


def _stretch(items: Proxy, start: int, stop: int | None) -> list[Any]:
    """`items[start:stop]`."""
    if stop is None or stop < 0:
        return portion(items, start, TO_END)[:stop]
    if start < 0:
        start = max(0, start + size(items))
    return portion(items, start, stop - start)


def _read_slice(items: Proxy, part: slice) -> list[Any]:
    start, stop, step = _bounds(part)
    if step > 0:
        return _stretch(items, start or 0, stop)[::step]
    if stop == -1:
        return []
    end = None if start is None or start == -1 else _clamped(start + 1)
    return _stretch(items, 0 if stop is None else _clamped(stop + 1), end)[::step]


def _as_splice(part: slice) -> tuple[int, int] | None:
    """The start and the count, where they do not depend on the list's length."""
    start, stop, step = _bounds(part)
    start = start or 0
    if step != 1 or (stop is not None and min(start, stop) < 0):
        return None
    return start, TO_END if stop is None else stop - start


def _whole[Result](container: Proxy, edit: Callable[[list[Any]], Result]) -> Result:
    return revise(container, edit, None)


def _as_lists(combine: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    def method(self: Any, other: Any) -> Any:
        if not isinstance(other, (list, ForeignList)):
            return NotImplemented
        return combine(contents(self), contents(other) if isinstance(other, ForeignList) else other)

    return method


class ForeignList(Proxy, MutableSequence[Any]):
    __slots__ = ()
    # Libraries choose what to do by `isinstance`, which believes this.
    __class__: Any = list
    __len__ = look_up(size)
    __dir__ = look_up(_names, ())

    def __new__(cls, *arguments: Any) -> Any:
        """Libraries make another of the kind that they were given with `type(items)(...)`."""
        return list(*arguments)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return _read_slice(self, index)
        if isinstance(index, str) and (member := get(self, index, ITEM)) is not MISSING:
            return member
        item = get(self, _clamped(index), ITEM)
        if item is MISSING:
            raise IndexError("list index out of range")
        return item

    def __setitem__(self, index: Any, value: Any) -> None:
        if not isinstance(index, slice):
            # One past the end would append.
            if not -(length := size(self)) <= operator.index(index) < length:
                raise IndexError("list assignment index out of range")
            return set_item(self, operator.index(index), value)
        values = list(value)
        if place := _as_splice(index):
            splice(self, *place, *values)
        else:
            _whole(self, lambda items: items.__setitem__(index, values))

    def __delitem__(self, index: Any) -> None:
        if not isinstance(index, slice):
            ForeignList.pop(self, index)
        elif place := _as_splice(index):
            splice(self, *place)
        else:
            _whole(self, lambda items: items.__delitem__(index))

    def __iter__(self) -> Iterator[Any]:
        index = 0
        while (item := get(self, index, ITEM)) is not MISSING:
            yield item
            index += 1

    def __reversed__(self) -> Iterator[Any]:
        index = size(self) - 1
        while index >= 0 and (item := get(self, index, ITEM)) is not MISSING:
            yield item
            index -= 1

    def __contains__(self, item: object) -> bool:
        return item in contents(self)

    def index(self, value: object, start: int = 0, stop: int = TO_END) -> int:
        start = _clamped(start)
        if start < 0:
            return contents(self).index(value, start, stop)
        return start + _stretch(self, start, _clamped(stop)).index(value)

    def count(self, value: object) -> int:
        return contents(self).count(value)

    def copy(self) -> list[Any]:
        return contents(self)

    def insert(self, index: int, value: object) -> None:
        splice(self, _clamped(index), 0, value)

    def append(self, value: object) -> None:
        splice(self, TO_END, 0, value)

    def extend(self, values: Iterable[object]) -> None:
        splice(self, TO_END, 0, *values)

    def pop(self, index: int = -1) -> Any:
        index = _clamped(index)
        # A splice would take the first item for one before it.
        removed = splice(self, index, 1) if index >= -1 or -index <= size(self) else ()
        if not removed:
            raise IndexError("pop index out of range" if self else "pop from empty list")
        return removed[0]

    def remove(self, value: object) -> None:
        _whole(self, lambda items: items.remove(value))

    def clear(self) -> None:
        splice(self, 0, TO_END)

    def reverse(self) -> None:
        _whole(self, list.reverse)

    def sort(self, *, key: Callable[[Any], Any] | None = None, reverse: bool = False) -> None:
        _whole(self, lambda items: items.sort(key=key, reverse=reverse))

    @look_up
    def __eq__(self, other: object) -> Any:
        return self is other or _as_lists(operator.eq)(self, other)

    __lt__ = _as_lists(operator.lt)
    __le__ = _as_lists(operator.le)
    __gt__ = _as_lists(operator.gt)
    __ge__ = _as_lists(operator.ge)
    __add__ = _as_lists(operator.add)
    __radd__ = _as_lists(lambda own, other: other + own)

    def __mul__(self, times: SupportsIndex) -> list[Any]:
        return contents(self) * times

    __rmul__ = __mul__

    def __imul__(self, times: SupportsIndex) -> Self:
        _whole(self, lambda items: items.__imul__(times))
        return self

    @look_up
    @recursive_repr("[...]")
    def __repr__(self) -> str:
        return repr(contents(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (), None, iter(contents(self))

    def __deepcopy__(self, memo: object) -> Any:
        return deep_copy(self)


class _View(MappingView, Iterable[Any]):
    __slots__ = ()
    _mapping: Any

    def __repr__(self) -> str:
        return f"dict{type(self).__name__.lower()}({list(self)!r})"


class _Keys(_View, KeysView[Any]):
    __slots__ = ()

    def __iter__(self) -> Iterator[Any]:
        return iter(self._mapping)

    def __reversed__(self) -> Iterator[Any]:
        return reversed(self._mapping)


class _Items(_View, ItemsView[Any, Any]):
    __slots__ = ()

    def __iter__(self) -> Iterator[Any]:
        return iter(contents(self._mapping))

    def __reversed__(self) -> Iterator[Any]:
        return reversed(contents(self._mapping))


class _Values(_View, ValuesView[Any]):
    __slots__ = ()

    def __iter__(self) -> Iterator[Any]:
        return (value for _, value in contents(self._mapping))

    def __reversed__(self) -> Iterator[Any]:
        return (value for _, value in reversed(contents(self._mapping)))


def _many_keys(mapping: Proxy, walk: Callable[[Any], Iterator[Any]], end: int) -> Iterator[Any]:
    """Spares `next(iter(mapping))` the copy of them all."""
    for first, _ in portion(mapping, end, 1):
        yield first
        rest = list(keys(mapping))
        with suppress(ValueError):
            rest.remove(first)
        yield from walk(rest)


def _take_last(pairs: list[Any]) -> Any:
    return pairs.pop() if pairs else MISSING


class ForeignMap(Proxy, MutableMapping[Any, Any]):
    __slots__ = ()
    __class__: Any = dict
    __len__ = look_up(size)
    __dir__ = look_up(_names, ())

    def __new__(cls, /, *arguments: Any, **keywords: Any) -> Any:
        return dict(*arguments, **keywords)

    def __getitem__(self, key: object) -> Any:
        value = get(self, key, ITEM)
        if value is MISSING:
            raise KeyError(key)
        return value

    def __setitem__(self, key: object, value: object) -> None:
        set_item(self, key, value)

    def __delitem__(self, key: object) -> None:
        if not remove_item(self, key):
            raise KeyError(key)

    def __contains__(self, key: object) -> bool:
        return has(self, key, ITEM)

    def __iter__(self) -> Iterator[Any]:
        return iter(keys(self)) if size(self) <= _FEW_KEYS else _many_keys(self, iter, 0)

    def __reversed__(self) -> Iterator[Any]:
        return reversed(keys(self)) if size(self) <= _FEW_KEYS else _many_keys(self, reversed, -1)

    def keys(self) -> KeysView[Any]:
        return _Keys(self)

    def items(self) -> ItemsView[Any, Any]:
        return _Items(self)

    def values(self) -> ValuesView[Any]:
        return _Values(self)

    def copy(self) -> dict[Any, Any]:
        pairs = contents(self)
        made = dict(pairs)
        if len(made) != len(pairs):
            raise ValueError("two keys of this map would be one key in a Python dict")
        return made

    def setdefault(self, key: object, default: object = None) -> Any:
        def add(pairs: list[Any]) -> Any:
            if pairs:
                return pairs[0][1]
            pairs.append((key, default))
            # The registry stores a copy of a container, and it is the copy that later edits must reach.
            return MISSING if isinstance(default, (list, tuple, dict)) else default

        while (value := revise(self, add, [key])) is MISSING:
            pass
        return value

    def pop(self, key: object, default: object = MISSING, /) -> Any:
        if (pair := revise(self, _take_last, [key])) is not MISSING:
            return pair[1]
        if default is MISSING:
            raise KeyError(key)
        return default

    def popitem(self) -> Any:
        if (pair := revise(self, _take_last, -1)) is MISSING:
            raise KeyError("popitem(): dictionary is empty")
        return pair

    def update(self, other: Any = (), /, **more: object) -> None:
        if isinstance(other, ForeignMap):
            other = ForeignMap.copy(other)
        changes = dict(other, **more)
        revise(self, lambda pairs: pairs.__setitem__(slice(None), changes.items()), [*changes])

    def clear(self) -> None:
        _whole(self, list.clear)

    @look_up
    def __eq__(self, other: object) -> Any:
        if not isinstance(other, Mapping):
            return NotImplemented
        return self is other or ForeignMap.copy(self) == dict(other.items())

    def __or__(self, other: object) -> Any:
        return {**ForeignMap.copy(self), **other} if isinstance(other, Mapping) else NotImplemented

    def __ror__(self, other: object) -> Any:
        return {**other, **ForeignMap.copy(self)} if isinstance(other, Mapping) else NotImplemented

    def __ior__(self, other: object) -> Any:
        self.update(other)
        return self

    @look_up
    @recursive_repr("{...}")
    def __repr__(self) -> str:
        return "{" + ", ".join(f"{key!r}: {value!r}" for key, value in contents(self)) + "}"

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (), None, None, iter(contents(self))

    def __deepcopy__(self, memo: object) -> Any:
        return deep_copy(self)
