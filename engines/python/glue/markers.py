"""Classes that say how a value crosses to another language."""

from collections.abc import Callable, Mapping
from typing import Any

_LIST_METHODS = frozenset(name for name in vars(list) if not name.startswith("_"))


class Live:
    """`koine.ref(value)`: passes or returns a list, map or time live, not as a copy."""

    __slots__ = ("value",)

    def __init__(self, value: object) -> None:
        self.value = value


class ListWithMembers(list[Any]):
    """A regex match, say. Its `__dict__` has the members, which are also subscripts: a method wins over one."""

    def __getattribute__(self, name: str) -> Any:
        return getattr(super(), name) if name in _LIST_METHODS else super().__getattribute__(name)

    def __getitem__(self, key: Any) -> Any:
        return vars(self)[key] if isinstance(key, str) else super().__getitem__(key)


class Keywords:
    """`koine.kwargs(map)`: passes the map's items as keywords."""

    __slots__ = ("value",)

    def __init__(self, value: Mapping[str, object]) -> None:
        if not isinstance(value, Mapping):
            raise TypeError(f"koine.kwargs takes a map, not {type(value).__name__}")
        self.value = value


class Block:
    """`koine.block(function)`: passes the function as a block."""

    __slots__ = ("value",)

    def __init__(self, value: Callable[..., object]) -> None:
        if not callable(value):
            raise TypeError(f"koine.block takes a function, not {type(value).__name__}")
        self.value = value
