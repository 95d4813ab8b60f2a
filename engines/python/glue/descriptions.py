"""`Operator::description`: a signature, with schemas from its hints and notes from its docstring."""

import inspect
import sys
from functools import partial
from types import FunctionType
from typing import Any

from . import MISSING, signatures
from .declared import converting
from .docstrings import RESULT, notes_in
from .main_module import main_globals
from .schemas import Names, Schema, Schemas, with_default


def _definition(function: Any) -> Any:
    """The function or class in which the hints were written."""
    while True:
        function = inspect.unwrap(function)
        if isinstance(function, partial):
            function = function.func
        elif inspect.ismethod(function):
            function = function.__func__
        elif isinstance(function, (type, FunctionType)) or not isinstance(type(function).__call__, FunctionType):
            return function
        else:
            function = type(function).__call__


def _names_around(definition: Any) -> Names:
    own = {each.__name__: each for each in getattr(definition, "__type_params__", ())}
    if isinstance(definition, FunctionType):
        return definition.__globals__ | own
    module = getattr(definition, "__module__", "")
    if module != "__main__":
        return getattr(sys.modules.get(module), "__dict__", {}) | own
    # The workspace that asks may not be the one that defined it.
    methods = (each for each in getattr(definition, "__dict__", {}).values() if isinstance(each, FunctionType))
    tops = (each.__globals__ for each in methods if each.__globals__.get("__name__") == "__main__")
    return next(tops, main_globals()) | own


def _notes(definition: Any, doc: str | None) -> dict[str, str]:
    inner = definition.__init__ if isinstance(definition, type) else definition  # type: ignore[misc]
    inner_doc = getattr(inner, "__doc__", None)
    return notes_in(inspect.cleandoc(inner_doc) if isinstance(inner_doc, str) else None) | notes_in(doc)


def _converting(function: Any) -> object:
    signature = signatures.signature_of(function)
    return MISSING if signature is None else converting(function, signature, _names_around(_definition(function)))


def describe(function: Any, wants_converting: bool | None) -> object:
    if wants_converting:
        return _converting(function)
    described = signatures.describe(function, None)
    if described is MISSING:
        return MISSING
    described["returns"] = None
    definition = _definition(function)
    home = str(getattr(definition, "__module__", "")).partition(".")[0]
    described["standard"] = home in sys.stdlib_module_names
    signature = signatures.signature_of(function)
    if signature is None:
        return described
    names, notes = _names_around(definition), _notes(definition, described["doc"])

    def schema_for(name: str, hint: object) -> Schema:
        schema = {} if hint is signature.empty else Schemas(names).of(hint)
        return schema | {"description": notes[name]} if name in notes else schema

    for row in described["parameters"]:
        parameter = signature.parameters[row["name"]]
        row["schema"] = with_default(schema_for(parameter.name, parameter.annotation), parameter.default)
    if signature.return_annotation is not signature.empty and not isinstance(definition, type):
        described["returns"] = schema_for(RESULT, signature.return_annotation)
    return described
