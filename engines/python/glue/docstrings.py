"""What a docstring says of each parameter and of the result, in Google's, numpy's or Sphinx's style."""

import re
from collections.abc import Iterator

# No parameter can have this name.
RESULT = "return"

_PARAMETERS = {"args", "arguments", "attributes", "keyword args", "keyword arguments", "other parameters", "parameters"}
_RESULTS = {"return", "returns"}
_FIELD = re.compile(r"[:@](?:(?:param|parameter|arg|argument|key|keyword) (?:[^:]* )?[\\*]*(\w+)|returns?) *:(.*)")
_GOOGLE_ENTRY = re.compile(r"\**(\w+) *(?:\(.*?\))? *:(.*)")


def _blocks(lines: list[str]) -> Iterator[tuple[str, list[str]]]:
    """Each of the least indented lines, with those that are indented under it."""
    lines = [line for line in lines if line.strip()]
    margin = min((len(line) - len(line.lstrip()) for line in lines), default=0)
    starts = [index for index, line in enumerate(lines) if not line[margin].isspace()]
    for start, end in zip(starts, [*starts[1:], len(lines)], strict=False):
        yield lines[start].strip(), lines[start + 1 : end]


def _joined(*lines: str) -> str:
    return " ".join(" ".join(lines).split())


def _entries(doc: str) -> Iterator[tuple[str, str]]:
    blocks = list(_blocks(doc.splitlines()))
    underlined = ""
    for (head, body), (following, _) in zip(blocks, [*blocks[1:], ("", [])], strict=False):
        title = head.lower().removesuffix(":")
        if following.startswith("---"):
            underlined = title
        elif field := _FIELD.fullmatch(head):
            yield field[1] or RESULT, _joined(field[2], *body)
        elif head.endswith(":") and title in _PARAMETERS:
            for line, rest in _blocks(body):
                if entry := _GOOGLE_ENTRY.fullmatch(line):
                    yield entry[1], _joined(entry[2], *rest)
        elif (head.endswith(":") and title in _RESULTS) or underlined in _RESULTS:
            yield RESULT, _joined(*body)
        elif underlined in _PARAMETERS:
            for name in head.partition(":")[0].split(","):
                yield name.strip(" *\\"), _joined(*body)


def notes_in(doc: object) -> dict[str, str]:
    return {name: text for name, text in _entries(doc) if text} if isinstance(doc, str) else {}
