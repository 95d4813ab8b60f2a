"""Applies another language's operator to a Python object. The names are those of operators.h."""

import operator
import os
from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Any

from . import MISSING, Proxy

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
# Each is a function of the object and the operand, in a module that is loaded at its first use.
_ANSWERED_ELSEWHERE = {
    "enter": "managers.enter",
    "exit": "managers.leave",
    "enter_async": "managers.enter_async",
    "leave_async": "managers.leave_async",
    "json_value": "json_values.json_value",
    "exact_number": "exact.exact_number",
    "signature": "signatures.describe",
    "description": "descriptions.describe",
    "send": "generators.send",
    "raise": "generators.throw",
    "file_mode": "files.mode",
    "file_read": "files.read",
    "file_read_line": "files.read_line",
    "file_write": "files.write",
    "file_seek": "files.seek",
    "file_flush": "files.flush",
    "lineage": "counterparts.lineage",
    "derive": "counterparts.derive",
    "base_member": "counterparts.base_member",
}


def _special(target: object, name: str) -> Any:
    # Not `getattr` of the class, which would also find the methods of its metaclass.
    special = f"__{name}__"
    return next((vars(base)[special] for base in type(target).__mro__ if special in vars(base)), None)


def _binary(target: object, name: str, operand: object, reflected: bool) -> object:
    own_name = COMPARISONS.get(name, f"r{name}") if reflected else name
    sides = (operand, target) if reflected else (target, operand)
    if not isinstance(operand, Proxy):
        if _special(target, own_name) is None and _special(target, name) is None:
            return MISSING
        return getattr(operator, f"__{name}__")(*sides)
    mix = getattr(type(operand), "_koine_mix", None)
    if mix is not None and (mixed := mix(name, *sides)) is not MISSING:
        return mixed
    # Python's own operator would turn to the proxy next, and the two languages would ask each other for ever.
    method = _special(target, own_name)
    result = NotImplemented if method is None else method(target, operand)
    return MISSING if result is NotImplemented else result


@cache
def _answerer(name: str) -> Any:
    module, function = _ANSWERED_ELSEWHERE[name].split(".")
    return getattr(import_module(f".{module}", __package__), function)


def apply(target: Any, name: str, operand: Any, reflected: bool) -> object:
    """Gives MISSING where the object has no such operation."""
    if name in COMPARISONS or name in ARITHMETIC:
        return _binary(target, name, operand, reflected)
    if name in _ANSWERED_ELSEWHERE:
        return _answerer(name)(target, operand)
    match name:
        case "bool":
            return bool(target)
        case "contains":
            return operand in target if _special(target, name) or _special(target, "iter") else MISSING
        case "slice":
            return target[slice(*operand)] if _special(target, "getitem") else MISSING
        case "instancecheck":
            return isinstance(operand, target) if _special(target, name) else MISSING
        case "path_text":
            return os.fspath(target) if _special(target, "fspath") else MISSING
    return MISSING if _special(target, name) is None else UNARY[name](target)
