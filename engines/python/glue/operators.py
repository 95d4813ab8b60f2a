"""Applies another language's operator to a Python object. The names are those of operators.h."""

import operator
from collections.abc import Callable
from typing import Any

from . import MISSING, Proxy
from .errors import ForeignError

ARITHMETIC = (
    "add",
    "sub",
    "mul",
    "truediv",
    "floordiv",
    "mod",
    "pow",
    "matmul",
    "lshift",
    "rshift",
    "and",
    "or",
    "xor",
)
# Each comparison, with the one that swaps its sides.
COMPARISONS = {"eq": "eq", "ne": "ne", "lt": "gt", "le": "ge", "gt": "lt", "ge": "le"}
UNARY: dict[str, Callable[[Any], object]] = {
    "neg": operator.neg,
    "pos": operator.pos,
    "invert": operator.invert,
    "abs": abs,
    "len": len,
    "int": int,
    "float": float,
    "hash": hash,
    "str": str,
}


def _special(target: object, name: str) -> Any:
    # Not `getattr` of the class, which would also find the methods of its metaclass.
    special = f"__{name}__"
    return next((vars(base)[special] for base in type(target).__mro__ if special in vars(base)), None)


def _binary(target: object, name: str, operand: object, reflected: bool) -> object:
    own_name = COMPARISONS.get(name, f"r{name}") if reflected else name
    if not isinstance(operand, Proxy):
        if _special(target, own_name) is None and _special(target, name) is None:
            return MISSING
        sides = (operand, target) if reflected else (target, operand)
        return getattr(operator, f"__{name}__")(*sides)
    # Python's own operator would turn to the proxy next, and the two languages would ask each other for ever.
    method = _special(target, own_name)
    result = NotImplemented if method is None else method(target, operand)
    return MISSING if result is NotImplemented else result


def _leave(target: Any, thrown: object) -> bool:
    if thrown is None:
        return bool(target.__exit__(None, None, None))
    error = thrown if isinstance(thrown, BaseException) else ForeignError(str(thrown), value=thrown)
    try:
        return bool(target.__exit__(type(error), error, error.__traceback__))
    except BaseException as raised:
        if raised is error:
            return False
        raise


def apply(target: Any, name: str, operand: Any, reflected: bool) -> object:
    """Gives MISSING where the object has no such operation."""
    if name in COMPARISONS or name in ARITHMETIC:
        return _binary(target, name, operand, reflected)
    if name == "bool":
        return bool(target)
    if name == "contains":
        return operand in target if _special(target, name) or _special(target, "iter") else MISSING
    if _special(target, "getitem" if name == "slice" else name) is None:
        return MISSING
    match name:
        case "slice":
            return target[slice(*operand)]
        case "instancecheck":
            return isinstance(operand, target)
        case "enter":
            return target.__enter__()
        case "exit":
            return _leave(target, operand)
        case _:
            return UNARY[name](target)
