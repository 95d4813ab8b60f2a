"""JSON Schemas from type hints. Each stands alone with no `$ref`, so that a client can put it inside another."""

import dataclasses
import math
import sys
import typing
from collections import abc
from enum import Enum
from types import NoneType
from typing import Any

from annotationlib import Format, ForwardRef, get_annotations

from . import MISSING

type Schema = dict[str, Any]
type Names = dict[str, Any]

_SCALARS = {bool: "boolean", int: "integer", float: "number", str: "string", NoneType: "null"}
# By name, so that none of their modules need be imported.
_FORMATS = {
    "datetime.datetime": "date-time",
    "datetime.date": "date",
    "datetime.time": "time",
    "pathlib.PurePath": "path",
    "uuid.UUID": "uuid",
}
TRANSPARENT = (typing.Required, typing.NotRequired, typing.ReadOnly, typing.Final)
# The attributes of pydantic's and annotated-types' constraints.
_BOUNDS = {"gt": "exclusiveMinimum", "ge": "minimum", "lt": "exclusiveMaximum", "le": "maximum"}
_CONSTRAINTS = _BOUNDS | {"multiple_of": "multipleOf", "pattern": "pattern", "description": "description"}
_COUNTED = {"string": "Length", "array": "Items", "object": "Properties"}
# Types that all refer to each other would otherwise unfold along every path.
_MOST_UNFOLDED = 200
_DEEPEST_DATA = 16


def as_data(value: Any, depth: int = _DEEPEST_DATA) -> Any:
    """MISSING where JSON has no such value."""
    if isinstance(value, Enum):
        value = value.value
    kind = type(value)
    if kind in _SCALARS:
        is_held = abs(value) < 2**53 if kind is int else kind is not float or math.isfinite(value)
        return value if is_held else MISSING
    is_map = kind is dict and all(type(key) is str for key in value)
    if depth == 0 or not (is_map or kind in (list, tuple)):
        return MISSING
    items = [as_data(item, depth - 1) for item in (value.values() if is_map else value)]
    if any(item is MISSING for item in items):
        return MISSING
    return dict(zip(value, items, strict=True)) if is_map else items


def with_default(schema: Schema, default: object) -> Schema:
    data = as_data(default)
    return schema if data is MISSING else schema | {"default": data}


def resolve(hint: Any, names: Names) -> Any:
    # `from __future__ import annotations` puts quotes around quotes.
    for _ in range(2):
        if isinstance(hint, (str, ForwardRef)):
            text = hint if isinstance(hint, str) else hint.__forward_arg__
            try:
                hint = ForwardRef(text).evaluate(globals=names, format=Format.FORWARDREF)
            except Exception:
                return Any
    return hint


def is_model(kind: type) -> bool:
    return hasattr(kind, "__pydantic_core_schema__") and hasattr(kind, "model_json_schema")


def text_format_of(kind: type) -> str | None:
    return next(filter(None, (_FORMATS.get(f"{base.__module__}.{base.__name__}") for base in kind.__mro__)), None)


def _choice(values: abc.Iterable[object]) -> Schema:
    data = [as_data(value) for value in values]
    if not data or any(item is MISSING for item in data):
        return {}
    kind, *others = {_SCALARS.get(type(item)) for item in data}
    return {"enum": data} if others or kind is None else {"type": kind, "enum": data}


def _any_of(schemas: list[Schema]) -> Schema:
    unique = [schema for index, schema in enumerate(schemas) if schema not in schemas[:index]]
    if {} in unique:
        return {}
    return unique[0] if len(unique) == 1 else {"anyOf": unique}


def _annotated(schema: Schema, notes: abc.Iterable[Any]) -> Schema:
    for note in notes:
        if isinstance(note, str):
            schema = schema | {"description": note}
            continue
        if type(inner := getattr(note, "metadata", None)) is list:
            schema = _annotated(schema, inner)
        keywords = dict(_CONSTRAINTS, documentation="description")
        if counted := _COUNTED.get(schema.get("type", "")):
            keywords.update(min_length=f"min{counted}", max_length=f"max{counted}")
        found = [(keyword, as_data(getattr(note, name, None))) for name, keyword in keywords.items()]
        schema = schema | {keyword: data for keyword, data in found if type(data) in (int, float, str)}
    return schema


def _record(properties: dict[str, Schema], required: list[str]) -> Schema:
    return {"type": "object", "properties": properties} | ({"required": required} if required else {})


def _row(items: list[Schema], least: int) -> Schema:
    return {"type": "array"} | ({"prefixItems": items} if items else {}) | {"minItems": least, "maxItems": len(items)}


class Schemas:
    """For the hints of one function, whose globals are `names`."""

    def __init__(self, names: Names) -> None:
        self._names = names
        self._variables: dict[object, Schema] = {}
        self._unfolding: list[object] = []
        self._unfolded = 0

    def of(self, hint: Any) -> Schema:
        hint = resolve(hint, self._names)
        origin, arguments = typing.get_origin(hint) or hint, typing.get_args(hint)
        if origin is typing.Annotated:
            return _annotated(self.of(arguments[0]), arguments[1:])
        if origin is typing.Literal:
            return _choice(arguments)
        if origin is typing.Union:
            return _any_of([self.of(each) for each in arguments])
        if arguments and origin in TRANSPARENT:
            return self.of(arguments[0])
        match origin:
            case None:
                return {"type": "null"}
            case typing.NewType():
                return self.of(origin.__supertype__)
            case dataclasses.InitVar():
                return self.of(origin.type)
            case typing.TypeVar():
                return self._of_variable(origin)
            case typing.TypeAliasType():
                return self._unfold(origin, arguments, {}, lambda: self.of(origin.__value__))
            case type():
                return self._of_class(origin, arguments)
        return {}

    def _of_variable(self, variable: typing.TypeVar) -> Schema:
        if variable in self._variables:
            return self._variables[variable]
        choices = variable.__constraints__ or (variable.__bound__ or Any,)
        return self._unfold(variable, (), {}, lambda: _any_of([self.of(each) for each in choices]))

    def _unfold(self, named: Any, arguments: tuple[Any, ...], cut: Schema, make: abc.Callable[[], Schema]) -> Schema:
        """Gives `cut` for a type inside itself."""
        if named in self._unfolding or self._unfolded >= _MOST_UNFOLDED:
            return cut
        outer = self._names, self._variables
        variables = getattr(named, "__parameters__", ())
        self._variables = dict(zip(variables, map(self.of, arguments), strict=False))
        self._enter_module_of(named)
        self._names = self._names | {each.__name__: each for each in (*variables, named) if hasattr(each, "__name__")}
        self._unfolding.append(named)
        self._unfolded += 1
        try:
            return make()
        except Exception:  # A lazy alias may name what is not defined.
            return cut
        finally:
            self._unfolding.pop()
            self._names, self._variables = outer

    def _enter_module_of(self, named: object) -> None:
        # Each workspace has a `__main__`, and the function's own is meant.
        module = getattr(named, "__module__", None)
        if module != "__main__" and module in sys.modules:
            self._names = vars(sys.modules[module])

    def _of_class(self, kind: Any, arguments: tuple[Any, ...]) -> Schema:
        if issubclass(kind, Enum):
            return _choice(kind)
        if is_model(kind):
            return self._unfold(kind, (), {"type": "object"}, lambda: self._of_model(kind))
        if hasattr(kind, "__required_keys__") or dataclasses.is_dataclass(kind):
            return self._unfold(kind, arguments, {"type": "object"}, lambda: self._of_record(kind))
        if issubclass(kind, tuple) and hasattr(kind, "_fields"):
            return self._unfold(kind, arguments, {"type": "array"}, lambda: self._of_named_tuple(kind))
        for base in kind.__mro__:
            if base in _SCALARS:
                return {"type": _SCALARS[base]}
            if base in (bytes, bytearray):
                return {"type": "string", "contentEncoding": "base64"}
        if name := text_format_of(kind):
            return {"type": "string", "format": name}
        return self._of_container(kind, arguments)

    def _of_container(self, kind: type, arguments: tuple[Any, ...]) -> Schema:
        if issubclass(kind, tuple) and arguments and arguments[-1] is not ...:
            return _row([self.of(each) for each in arguments], len(arguments))
        if issubclass(kind, abc.Mapping):
            values = self.of(arguments[1]) if len(arguments) == 2 else {}
            return {"type": "object"} | ({"additionalProperties": values} if values else {})
        is_list = issubclass(kind, (abc.Sequence, abc.Set)) or kind in (abc.Iterable, abc.Collection)
        if not is_list or issubclass(kind, abc.Buffer):
            return {}
        items = self.of(arguments[0]) if arguments else {}
        schema = {"type": "array"} | ({"items": items} if items else {})
        return schema | {"uniqueItems": True} if issubclass(kind, abc.Set) else schema

    def _of_named_tuple(self, kind: Any) -> Schema:
        hints = get_annotations(kind, format=Format.FORWARDREF)
        items = [self.of(hints.get(name, Any)) for name in kind._fields]
        return _row(items, len(items) - len(kind._field_defaults))

    def _of_record(self, kind: Any) -> Schema:
        properties, required = {}, []
        if dataclasses.is_dataclass(kind):
            for field in dataclasses.fields(kind):
                if field.init:
                    properties[field.name] = with_default(self.of(field.type), field.default)
                    if field.default is field.default_factory is dataclasses.MISSING:
                        required.append(field.name)
            return _record(properties, required)
        for name, hint in get_annotations(kind, format=Format.FORWARDREF).items():
            properties[name] = self.of(hint)
            # The class cannot see these marks in a hint that is a string.
            mark = typing.get_origin(resolve(hint, self._names))
            if mark is typing.Required or (name in kind.__required_keys__ and mark is not typing.NotRequired):
                required.append(name)
        return _record(properties, required)

    def _of_model(self, model: Any) -> Schema:
        schema = model.model_json_schema()
        definitions = {f"#/$defs/{name}": each for name, each in schema.pop("$defs", {}).items()}

        def inline(part: Any) -> Any:
            if isinstance(part, list):
                return [inline(each) for each in part]
            if not isinstance(part, dict):
                return part
            # A discriminator's mapping refers to the definitions too.
            unwanted = ("$ref", "discriminator") if "oneOf" in part else ("$ref",)
            rest = {key: inline(each) for key, each in part.items() if key not in unwanted}
            if not isinstance(name := part.get("$ref"), str):
                return rest
            cut = {key: each for key, each in definitions[name].items() if key == "type"}
            return self._unfold(name, (), cut, lambda: inline(definitions[name])) | rest

        inlined: Schema = inline(schema)
        return inlined
