"""Fails where two C++ files define a class, union or enum of the same qualified name.

Usage: clashes.py FILE...

The linker keeps one copy of the inline members and templates of such twins, so each runs the other's code.
The compiler sees one file at a time, and -Wodr one library, while all of Koine's libraries share a process.
"""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

NOT_CODE = re.compile(
    r"""
      //[^\n]* | /\*.*?\*/
    | ^[ \t]*\#(?:\\\n|[^\n])*
    | R"(?P<mark>\w*)\(.*?\)(?P=mark)" | "(?:\\.|[^"\\])*" | '(?:\\\w+|\\.|[^'\\])'
    | \[\[[^][]*\]\] | \balignas\([^()]*\) | \b__attribute__\(\([^\n{]*\)\)
    """,
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)
# Both match the text that stands before an opening brace.
NAMESPACE = re.compile(r"\bnamespace\s+([\w:]+)\s*$|\bextern\s*$")
TYPE = re.compile(
    r"\b(?:class|struct|union|enum)\s+(\w+(?:::\w+)*(?:<[^:]*(?:::[^:]+)*>)?)\s*(?:final\s*)?(?::[^:].*)?$"
)


def shared_types(source: str) -> Iterator[tuple[str, int]]:
    """The name and line of each type that is defined directly in a namespace that other files can name."""
    code = NOT_CODE.sub(lambda text: "\n" * text[0].count("\n") or " ", source)
    # None stands for an unnamed namespace, a type or a function. What they hold cannot clash by itself.
    scopes: list[str | None] = []
    for part in re.finditer(r"([^{};]*)([{};])", code):
        if part[2] == "}":
            scopes.pop()
        elif part[2] == "{" and None in scopes:
            scopes.append(None)
        elif part[2] == "{":
            head = " ".join(part[1].split())
            if defined := TYPE.search(head):
                yield "::".join(filter(None, [*scopes, defined[1]])), code.count("\n", 0, part.end()) + 1
            namespace = NAMESPACE.search(head)
            scopes.append((namespace[1] or "") if namespace else None)


def main(files: list[str]) -> int:
    lines: defaultdict[str, dict[str, int]] = defaultdict(dict)
    for file in files:
        for name, line in shared_types(Path(file).read_text(encoding="utf-8")):
            lines[name][file] = line
    clashes = {name: places for name, places in lines.items() if len(places) > 1}
    for name, places in clashes.items():
        for file, line in places.items():
            print(f"{file}:{line}: error: {name} is defined in {len(places)} files", file=sys.stderr)
    if clashes:
        print("Rename one of each, or put it in an unnamed namespace.", file=sys.stderr)
    return 1 if clashes else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
