"""Finds the changes between two OpenRPC documents that would break a client of the older."""

from collections.abc import Iterator
from typing import Any

Json = dict[str, Any]


def breaches(old: Json, new: Json) -> list[str]:
    found = []
    methods = _by_name(new["methods"])
    for name, method in _by_name(old["methods"]).items():
        if name not in methods:
            found.append(f"the method {name} is gone")
        else:
            found += [f"{name}: {breach}" for breach in _of_params(method["params"], methods[name]["params"])]
    return found


def types_of(schema: Json) -> list[str]:
    """Empty where any type will do."""
    types = schema.get("type", [])
    return [types] if isinstance(types, str) else list(types)


def _by_name(rows: list[Json]) -> dict[str, Json]:
    return {row["name"]: row for row in rows}


def _of_params(old_rows: list[Json], new_rows: list[Json]) -> Iterator[str]:
    old, new = _by_name(old_rows), _by_name(new_rows)
    yield from (f"the parameter {name} is gone" for name in old if name not in new)
    for name, param in new.items():
        if param["required"] and not (name in old and old[name]["required"]):
            yield f"the parameter {name} has become required"
        if name in old and _narrows(old[name]["schema"], param["schema"]):
            yield f"the parameter {name} takes fewer values"


def _narrows(old: Json, new: Json) -> bool:
    choices = (types_of(old), types_of(new)), (old.get("enum", []), new.get("enum", []))
    return any(now and not (before and set(before) <= set(now)) for before, now in choices)
