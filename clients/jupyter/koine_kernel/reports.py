"""Errors and descriptions, as text for people."""

import itertools
import json
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from koine_client import Exited, Frame, ScriptError

_RED, _GREEN, _PLAIN = "\x1b[31m", "\x1b[32m", "\x1b[0m"
_MOST_REPEATS = 3
_PREFIXES = {"rest": "*", "keyword_rest": "**", "block": "&"}


def error_content(name: str, message: str, stack: list[str] | None = None) -> dict[str, Any]:
    last_line = f"{_RED}{name}{_PLAIN}: {message}" if message else f"{_RED}{name}{_PLAIN}"
    return {"ename": name, "evalue": message, "traceback": [*(stack or []), last_line]}


def content_of(error: Exception, sources: Mapping[str, str]) -> dict[str, Any]:
    """`sources` has each cell's code, by the file name that it ran under."""
    if isinstance(error, Exited):
        # By this name and value, papermill knows a notebook that has ended early and well.
        status = error.data.get("status")
        return error_content("SystemExit", f"the cell called exit with status {status}") | {"evalue": str(status)}
    if not isinstance(error, ScriptError):
        return error_content(type(error).__name__, str(error))
    stack = []
    if isinstance(error.__cause__, ScriptError):
        stack += [*content_of(error.__cause__, sources)["traceback"], "", "That caused this error:", ""]
    if error.frames:
        stack += ["Stack (most recent call last):", *reversed([*_stack_lines(error.frames, sources)])]
    return error_content(error.type, error.data.get("message", str(error)), stack)


def _stack_lines(frames: list[Frame], sources: Mapping[str, str]) -> Iterator[str]:
    """Innermost first. A recursion shows its last few turns, through however many functions it goes."""
    seen: Counter[str] = Counter()

    def is_repeat(text: str) -> bool:
        seen[text] += 1
        return seen[text] > _MOST_REPEATS

    for are_repeats, run in itertools.groupby((_frame_text(frame, sources) for frame in frames), is_repeat):
        texts = list(run)
        yield from [f"  [{len(texts)} more of the same]"] if are_repeats else texts


def _frame_text(frame: Frame, sources: Mapping[str, str]) -> str:
    place = f"  {_GREEN}{frame.file}{_PLAIN}, line {frame.line}"
    text = f"{place}{f', in {frame.function}' if frame.function else ''} ({frame.language})"
    lines = sources.get(frame.file, "").split("\n")
    if 0 < (frame.line or 0) <= len(lines) and (source := lines[frame.line - 1].strip()):
        text += f"\n    {source}"
    return text


def _type_text(schema: Mapping[str, Any]) -> str:
    if "enum" in schema:
        return " | ".join(json.dumps(choice, ensure_ascii=False) for choice in schema["enum"])
    if "anyOf" in schema:
        return " | ".join(_type_text(choice) or "any" for choice in schema["anyOf"])
    kind = schema.get("type", "")
    if kind == "array" and isinstance(schema.get("items"), dict) and (item := _type_text(schema["items"])):
        return f"array[{item}]"
    return kind if isinstance(kind, str) else " | ".join(kind)


def _parameter_text(parameter: Mapping[str, Any]) -> str:
    schema, prefix = parameter["schema"], _PREFIXES.get(parameter["kind"], "")
    text = prefix + (parameter["name"] or "_")
    if kind := _type_text(schema):
        text += f": {kind}"
    if "default" in schema:
        return f"{text} = {json.dumps(schema['default'], ensure_ascii=False)}"
    return text if parameter["required"] or prefix else f"{text} = …"


def description_text(name: str, found: Mapping[str, Any], value: str | None) -> str:
    """`found` is what `describe` gave."""
    lines = [name]
    if found["parameters"] is not None:
        returns = _type_text(found["returns"] or {})
        lines[0] += f"({', '.join(map(_parameter_text, found['parameters']))}){returns and f' -> {returns}'}"
    kind = found["kind"] if found["kind"] in ("function", "class") else found["type"]
    lines.append(" ".join(filter(None, (found["language"], kind))))
    notes = [
        f"{p['name']}: {p['schema']['description']}" for p in found["parameters"] or [] if "description" in p["schema"]
    ]
    return "\n\n".join(filter(None, ("\n".join(lines), value, found["doc"], "\n".join(notes))))
