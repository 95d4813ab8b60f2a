"""Another language's lists and maps, with the methods of `list` and `dict`. Each single edit is one call abroad."""

import operator
from collections.abc import (
    Callable,
    ItemsView,
    Iterable,
    Iterator,
    Mapping,
    MutableMapping,
    MutableSequence,
    ValuesView,
)
from reprlib import recursive_repr
from typing import Any, Self, SupportsIndex, cast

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
    members,
    remove_item,
    set_item,
    size,
    splice,
)


def _public_names(proxy: Proxy) -> list[str]:
    return [name for name in dir(type(proxy)) if not name.startswith("_")] + members(proxy)


def _clamped(index: SupportsIndex) -> int:
    return max(-TO_END, min(operator.index(index), TO_END))


def _position(items: Proxy, index: SupportsIndex) -> int:
    length = size(items)
    if not -length <= operator.index(index) < length:
        raise IndexError("list index out of range")
    return operator.index(index) % length


def _replace_all(target: Proxy, items: Iterable[object]) -> None:
    splice(target, 0, TO_END, *items)


def _as_lists(combine: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    def method(self: Any, other: Any) -> Any:
        if not isinstance(other, (list, ForeignList)):
            return NotImplemented
        return combine(contents(self), other if isinstance(other, list) else contents(other))

    return method


class ForeignList(Proxy, MutableSequence[Any]):
    __slots__ = ()

    def __len__(self) -> int:
        return size(self)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return contents(self)[index]
        item = get(self, _clamped(index), ITEM)
        if item is MISSING:
            raise IndexError("list index out of range")
        return item

    def __setitem__(self, index: Any, value: Any) -> None:
        if not isinstance(index, slice):
            set_item(self, _position(self, index), value)
        elif index.step in (None, 1):
            start, stop, _ = index.indices(size(self))
            splice(self, start, max(0, stop - start), *value)
        else:
            items = contents(self)
            items[index] = value
            _replace_all(self, items)

    def __delitem__(self, index: Any) -> None:
        if not isinstance(index, slice):
            self.pop(index)
        elif index.step in (None, 1):
            self[index] = ()
        else:
            items = contents(self)
            del items[index]
            _replace_all(self, items)

    def __iter__(self) -> Iterator[Any]:
        index = 0
        while (item := get(self, index, ITEM)) is not MISSING:
            yield item
            index += 1

    def __reversed__(self) -> Iterator[Any]:
        return reversed(contents(self))

    def __contains__(self, item: object) -> bool:
        return item in contents(self)

    def index(self, value: object, start: int = 0, stop: int = TO_END) -> int:
        return contents(self).index(value, start, stop)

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
        removed = splice(self, index if index in (0, -1) else _position(self, index), 1)
        if not removed:
            raise IndexError("pop from empty list")
        return removed[0]

    def clear(self) -> None:
        _replace_all(self, ())

    def reverse(self) -> None:
        _replace_all(self, reversed(self))

    def sort(self, *, key: Callable[[Any], Any] | None = None, reverse: bool = False) -> None:
        items = contents(self)
        items.sort(key=key, reverse=reverse)
        _replace_all(self, items)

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
        _replace_all(self, contents(self) * times)
        return self

    @recursive_repr("[...]")
    def __repr__(self) -> str:
        return repr(contents(self))

    def __dir__(self) -> list[str]:
        return _public_names(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (), None, iter(contents(self))

    def __deepcopy__(self, memo: object) -> Any:
        return deep_copy(self)


class _Items(ItemsView[Any, Any]):
    __slots__ = ()
    _mapping: Any

    def __iter__(self) -> Iterator[Any]:
        return iter(contents(self._mapping))

    def __reversed__(self) -> Iterator[Any]:
        return reversed(contents(self._mapping))


class _Values(ValuesView[Any]):
    __slots__ = ()
    _mapping: Any

    def __iter__(self) -> Iterator[Any]:
        return (value for _, value in contents(self._mapping))


class ForeignMap(Proxy, MutableMapping[Any, Any]):
    __slots__ = ()

    def __len__(self) -> int:
        return size(self)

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
        return iter(keys(self))

    def __reversed__(self) -> Iterator[Any]:
        return reversed(keys(self))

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
        # The registry stores a copy, and it is the copy that later edits must reach.
        if key not in self:
            self[key] = default
        return self[key]

    def popitem(self) -> tuple[Any, Any]:
        for key in reversed(self):
            return key, self.pop(key)
        raise KeyError("popitem(): dictionary is empty")

    def clear(self) -> None:
        for key in keys(self):
            remove_item(self, key)

    def __eq__(self, other: object) -> Any:
        if not isinstance(other, Mapping):
            return NotImplemented
        return self is other or ForeignMap.copy(self) == dict(other.items())

    def __or__(self, other: object) -> Any:
        return {**ForeignMap.copy(self), **other} if isinstance(other, Mapping) else NotImplemented

    def __ror__(self, other: object) -> Any:
        return {**other, **ForeignMap.copy(self)} if isinstance(other, Mapping) else NotImplemented

    def __ior__(self, other: object) -> Any:
        self.update(cast(Any, other))
        return self

    @recursive_repr("{...}")
    def __repr__(self) -> str:
        return "{" + ", ".join(f"{key!r}: {value!r}" for key, value in contents(self)) + "}"

    def __dir__(self) -> list[str]:
        return _public_names(self) + [key for key in keys(self) if isinstance(key, str) and key.isidentifier()]

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (), None, None, iter(contents(self))

    def __deepcopy__(self, memo: object) -> Any:
        return deep_copy(self)
