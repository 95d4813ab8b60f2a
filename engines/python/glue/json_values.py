"""`Operator::json_value`: what stands in JSON for Python's ordinary values."""

import os
import sys
from typing import Any

from . import MISSING

# Each module's classes whose text is their `str`.
_TEXTUAL = {"decimal": "Decimal", "fractions": "Fraction", "uuid": "UUID", "numpy": "datetime64"}


def _is_a(value: object, module: str, name: str) -> bool:
    """Imports nothing: a class that is not loaded has no instances."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def json_value(value: Any, _: None) -> object:
    if _is_a(value, "enum", "Enum"):
        inner = json_value(value.value, None)
        return value.value if inner is MISSING else inner
    if any(value is getattr(sys.modules.get("pandas"), name, None) for name in ("NaT", "NA")):
        return None
    if _is_a(value, "_datetime", "date") or _is_a(value, "_datetime", "time"):
        return value.isoformat()
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    return str(value) if any(_is_a(value, *named) for named in _TEXTUAL.items()) else MISSING
