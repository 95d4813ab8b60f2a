"""Replaces the built-in functions that would act on the whole daemon. A forked child has the stock ones."""

from collections.abc import Callable
from functools import update_wrapper
from types import ModuleType
from typing import Any

from . import is_forked


class _Override:
    """As a built-in function does, it stays unbound in a class and is pickled by name."""

    def __init__(self, stock: Callable[..., Any], own: Callable[..., Any]) -> None:
        update_wrapper(self, stock)
        self._stock, self._own = stock, own

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        return (self._stock if is_forked() else self._own)(*arguments, **keywords)

    def __reduce__(self) -> str:
        return self._stock.__name__

    def __repr__(self) -> str:
        return repr(self._stock)


def override(*modules: ModuleType, **functions: Callable[..., Any]) -> None:
    """The first module defines the functions, and the others have imported them."""
    for name, own in functions.items():
        replacement = _Override(getattr(modules[0], name), own)
        for module in modules:
            setattr(module, name, replacement)
