"""`Operator::signature`, from Python's callables and into `inspect.Signature`."""

import inspect
import keyword
from contextlib import suppress
from functools import partial
from inspect import Parameter
from typing import Any

from annotationlib import Format

from . import MISSING

_KINDS = {
    "positional": Parameter.POSITIONAL_ONLY,
    "either": Parameter.POSITIONAL_OR_KEYWORD,
    "rest": Parameter.VAR_POSITIONAL,
    "keyword": Parameter.KEYWORD_ONLY,
    "keyword_rest": Parameter.VAR_KEYWORD,
}
_KIND_NAMES = {kind: name for name, kind in _KINDS.items()}
_VARIADIC = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)


def signature_of(function: Any) -> inspect.Signature | None:
    # One hint that raises is not to hide the parameters.
    for hints in Format.FORWARDREF, Format.STRING:
        with suppress(Exception):
            return inspect.signature(function, annotation_format=hints)
    return None


def _parameters(function: Any) -> list[dict[str, object]] | None:
    signature = signature_of(function)
    if signature is None:
        return None
    return [
        {
            "name": name,
            "kind": _KIND_NAMES[each.kind],
            "required": each.default is each.empty and each.kind not in _VARIADIC,
        }
        for name, each in signature.parameters.items()
    ]


def describe(function: object, _: None) -> Any:
    if not callable(function):
        return MISSING
    named: Any = function
    while isinstance(named, partial) and "__name__" not in vars(named):
        named = named.func
    name, doc = getattr(named, "__name__", None), getattr(named, "__doc__", None)
    return {
        "name": name if isinstance(name, str) else type(named).__name__,
        "doc": inspect.cleandoc(doc) if isinstance(doc, str) else None,
        "parameters": _parameters(function),
    }


def _usable_name(name: object, taken: dict[str, Parameter]) -> str:
    """Another language may have patterns for parameters, repeat a name, or use one that Python reserves."""
    usable = name if isinstance(name, str) and name.isidentifier() else f"arg{len(taken)}"
    while keyword.iskeyword(usable) or usable in taken:
        usable += "_"
    return usable


def to_signature(described: list[dict[str, Any]]) -> inspect.Signature:
    """A default is the owner's secret, and shows as `...`."""
    parameters: dict[str, Parameter] = {}
    for each in described:
        if (kind := _KINDS.get(each["kind"])) is not None:
            name = _usable_name(each["name"], parameters)
            default = Parameter.empty if each["required"] or kind in _VARIADIC else ...
            parameters[name] = Parameter(name, kind, default=default)
    # Others allow orders that Python does not, such as a required parameter after an optional one.
    return inspect.Signature(list(parameters.values()), __validate_parameters__=False)
