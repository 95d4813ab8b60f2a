"""Applies the JSON Patches that the daemon sends."""

from typing import Any


def patched(document: Any, steps: list[dict[str, Any]]) -> Any:
    """A new document that shares its unchanged parts with the old one, which is left as it was."""
    holder = {"": document}
    # Each container is copied once, however many steps touch it.
    copies: dict[int, Any] = {}
    for step in steps:
        *way, last = (key.replace("~1", "/").replace("~0", "~") for key in step["path"].split("/"))
        parent: Any = holder
        for name in way:
            key = _key_in(parent, name)
            if id(parent[key]) not in copies:
                parent[key] = parent[key].copy()
                copies[id(parent[key])] = parent[key]
            parent = parent[key]
        key = _key_in(parent, last)
        if step["op"] == "remove":
            del parent[key]
        elif step["op"] == "add" and isinstance(parent, list):
            parent.insert(key, step["value"])
        else:
            parent[key] = step["value"]
    return holder.get("")


def _key_in(container: Any, name: str) -> Any:
    if not isinstance(container, list):
        return name
    return len(container) if name == "-" else int(name)
