"""Makes plain data into the types that hints declare: the way back from the schemas that describe them."""

import dataclasses
import inspect
import sys
import typing
from collections import abc
from enum import Enum
from typing import Any

from annotationlib import Format, get_annotations

from .schemas import TRANSPARENT, Names, is_model, resolve, text_format_of


def converting(function: Any, signature: inspect.Signature, names: Names) -> abc.Callable[..., Any]:
    def call(*arguments: Any, **keywords: Any) -> Any:
        bound = signature.bind(*arguments, **keywords)
        for name, value in bound.arguments.items():
            parameter = signature.parameters[name]
            hint: Any = parameter.annotation
            if parameter.kind is parameter.VAR_POSITIONAL:
                hint, value = list[hint], list(value)
            elif parameter.kind is parameter.VAR_KEYWORD:
                hint = dict[str, hint]
            try:
                bound.arguments[name] = _convert(hint, value, names)
            except (TypeError, ValueError) as error:
                raise TypeError(f"the argument {name!r} does not fit its declared type: {error}") from None
        return function(*bound.args, **bound.kwargs)

    return call


def _convert(hint: Any, value: Any, names: Names) -> Any:
    """Gives `value` itself where the hint asks for nothing that could be made of it."""
    hint = resolve(hint, names)
    origin, arguments = typing.get_origin(hint) or hint, typing.get_args(hint)
    if origin is typing.Union:
        return _first_fit([resolve(each, names) for each in arguments], value, names)
    if arguments and (origin is typing.Annotated or origin in TRANSPARENT):
        return _convert(arguments[0], value, names)
    match origin:
        case typing.NewType():
            return _convert(origin.__supertype__, value, names)
        case typing.TypeAliasType():
            return _convert(origin.__value__, value, _names_of(origin, names))
        case type() if type(value) in (dict, list, str, int, float):
            return _instance(origin, arguments, value, names)
    return value


def _names_of(named: Any, names: Names) -> Names:
    module = sys.modules.get(named.__module__)
    return (names if module is None or named.__module__ == "__main__" else vars(module)) | {named.__name__: named}


def _first_fit(choices: list[Any], value: Any, names: Names) -> Any:
    if value is None or type(value) in choices:
        return value
    failures = []
    for choice in choices:
        if typing.get_origin(choice) is typing.Literal and value in typing.get_args(choice):
            return value
        try:
            if (made := _convert(choice, value, names)) is not value:
                return made
        except (TypeError, ValueError) as failure:
            failures.append(failure)
    if failures and not (type(value) is int and float in choices):
        raise failures[0]
    return value


def _instance(kind: Any, arguments: tuple[Any, ...], value: Any, names: Names) -> Any:
    if issubclass(kind, Enum):
        return kind(value)
    if is_model(kind):
        return kind.model_validate(value)
    if type(value) is dict:
        return _from_map(kind, arguments, value, names)
    if type(value) is list:
        return _from_list(kind, arguments, value, names)
    return getattr(kind, "fromisoformat", kind)(value) if type(value) is str and text_format_of(kind) else value


def _from_map(kind: Any, arguments: tuple[Any, ...], value: dict[Any, Any], names: Names) -> Any:
    if dataclasses.is_dataclass(kind):
        hints = {field.name: field.type for field in dataclasses.fields(kind)}
    elif hasattr(kind, "__required_keys__"):
        hints = get_annotations(kind, format=Format.FORWARDREF)
    elif issubclass(kind, abc.Mapping) and len(arguments) == 2:
        # JSON's keys are all strings.
        keys = map(int, value) if arguments[0] is int else (_convert(arguments[0], key, names) for key in value)
        return dict(zip(keys, (_convert(arguments[1], item, names) for item in value.values()), strict=True))
    else:
        return value
    inner = _names_of(kind, names)
    make: Any = kind
    return make(**{name: _convert(hints.get(name), item, inner) for name, item in value.items()})


def _from_list(kind: Any, arguments: tuple[Any, ...], value: list[Any], names: Names) -> Any:
    if issubclass(kind, tuple) and hasattr(kind, "_fields"):
        hints, inner = get_annotations(kind, format=Format.FORWARDREF), _names_of(kind, names)
        fields = zip(kind._fields, value, strict=False)
        return kind(*(_convert(hints.get(name), item, inner) for name, item in fields), *value[len(kind._fields) :])
    if kind is tuple and arguments and arguments[-1] is not ...:
        return tuple(_convert(hint, item, names) for hint, item in zip(arguments, value, strict=True))
    if not issubclass(kind, abc.Iterable) or issubclass(kind, (str, abc.Mapping, abc.Buffer)):
        return value
    items = [_convert(arguments[0], item, names) for item in value] if arguments else list(value)
    if kind in (tuple, frozenset):
        return kind(items)
    return set(items) if issubclass(kind, abc.Set) else items
