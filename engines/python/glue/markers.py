"""Wrappers that say how an argument crosses to another language."""

from collections.abc import Callable, Mapping


class Live:
    """`koine.ref(value)`: passes or returns a list or map live, not as a copy."""

    __slots__ = ("value",)

    def __init__(self, value: object) -> None:
        self.value = value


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
