"""Lays out an OpenRPC document as the manual's method reference."""

from compatibility import Json, types_of

INTRODUCTION = """# Methods

Parameters go by name. [The wire protocol](protocol.md) explains values, places, workspaces and errors.

`./dev methods` writes this page from the daemon's method table, and freezes `rpc.discover` in `protocol/openrpc.json`.
It refuses a change that removes a method or a parameter, makes a parameter required, or narrows what one takes."""

# Parameters that many methods have are described once.
GROUPS = {
    "Place": ["path", "target", "language"],
    "Options": ["workspace", "timeout_ms", "as", "await", "output"],
}


def reference_page(document: Json) -> str:
    methods = sorted(document["methods"], key=lambda method: method["name"].lstrip("$/"))
    model = next(method for method in methods if method["name"] == "get")
    groups = {title: [p for p in model["params"] if p["name"] in names] for title, names in GROUPS.items()}
    parts = [INTRODUCTION, "## Common parameters"]
    for title, params in groups.items():
        parts += [f"### {title}", _table(params)]
    for method in methods:
        parts += _section(method, groups)
    return "\n\n".join(parts) + "\n"


def _section(method: Json, groups: dict[str, list[Json]]) -> list[str]:
    taken = [title for title, params in groups.items() if all(param in method["params"] for param in params)]
    own = [param for param in method["params"] if not any(param in groups[title] for title in taken)]
    parts = [f"## `{method['name']}`", method["summary"]]
    if own:
        parts.append(_table(own))
    if taken:
        links = " and ".join(f"[{title.lower()}](#{title.lower()})" for title in taken)
        parts.append(f"It {'also ' if own else ''}takes the common parameters: {links}.")
    return [*parts, f"**Result:** {method['result']['summary']}"]


def _table(params: list[Json]) -> str:
    rows = ["| Parameter | Type | Meaning |", "| --- | --- | --- |"]
    for param in params:
        schema = param["schema"]
        kind = " or ".join([f"`{choice}`" for choice in schema.get("enum", [])] or types_of(schema)) or "any"
        name = f"`{param['name']}`" + (", required" if param["required"] else "")
        rows.append(f"| {name} | {kind} | {param['summary']} |")
    return "\n".join(rows)
