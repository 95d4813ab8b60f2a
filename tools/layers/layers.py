"""Checks C++ includes against the layers in docs/architecture.md, and the client libraries for import cycles.

Usage: layers.py, in the project's root.

The layers are the rows of the first table under "## Layers", top first. A row's first cell holds its folders in
backticks, where a `*` stands for each folder that is not listed by name. A file belongs to the longest listed folder
that holds it, and may include from that folder and from the rows below. The real folders inside a listed one must form
no cycle.
"""

import graphlib
import itertools
import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from pathlib import PurePosixPath as Name

from uses import Sources, Use, cpp_uses, js_uses, python_uses, ruby_uses

PAGE = Name("docs/architecture.md")
CPP = (".cpp", ".h", ".cc", ".hpp", ".inc")
NEED_NO_LAYER = ("tests", "bench", "examples")
PYTHON_CLIENT, JS_CLIENT, RUBY_CLIENT = Name("clients/python"), Name("clients/js"), Name("clients/ruby/lib")


def table_rows(page: str) -> Iterator[tuple[int, list[str]]]:
    """The line number and the folders of each row."""
    lines = itertools.dropwhile(lambda line: line[1].strip() != "## Layers", enumerate(page.splitlines(), 1))
    section = itertools.takewhile(lambda line: not line[1].startswith("## "), itertools.islice(lines, 1, None))
    from_table = itertools.dropwhile(lambda line: not line[1].startswith("|"), section)
    table = itertools.takewhile(lambda line: line[1].startswith("|"), from_table)
    for number, row in itertools.islice(table, 2, None):
        yield number, re.findall(r"`([^`]+)`", row.split("|")[1])


class Layers:
    def __init__(self, page: str, files: Iterable[Name]) -> None:
        # A folder's line in the page is its rank too: a greater one is lower.
        self.lines: dict[Name, int] = {}
        self.errors: list[str] = []
        folders = {folder for file in files for folder in file.parents[:-1]}
        rows = list(table_rows(page))
        named = {Name(entry) for _, entries in rows for entry in entries}
        if not rows:
            self.errors.append(f'{PAGE}:1: error: there is no table under "## Layers"')
        for line, entries in rows:
            if not entries:
                self.errors.append(f"{PAGE}:{line}: error: the row's first cell has no folder in backticks")
            for entry in entries:
                matches = {folder for folder in folders if ("/" / folder).match(f"/{entry}")}
                if not matches:
                    self.errors.append(f"{PAGE}:{line}: error: there is no folder {entry}")
                for folder in sorted(matches - named if "*" in entry else matches):
                    if folder in self.lines:
                        self.errors.append(f"{PAGE}:{line}: error: {folder}/ is listed twice")
                    self.lines.setdefault(folder, line)

    def of(self, file: Name) -> Name | None:
        return next((folder for folder in file.parents if folder in self.lines), None)


def cycles(uses: Iterable[Use], unit_of: Callable[[Name], Name]) -> Iterator[list[Use]]:
    """Cycles that share no step, each as one use for each step. No cycle is left without all of these steps."""
    steps: defaultdict[Name, dict[Name, Use]] = defaultdict(dict)
    for use in uses:
        if unit_of(use.file) != unit_of(use.used):
            steps[unit_of(use.file)].setdefault(unit_of(use.used), use)
    while True:
        try:
            graphlib.TopologicalSorter(steps).prepare()
            return
        except graphlib.CycleError as error:
            yield [steps[user].pop(used) for user, used in itertools.pairwise(reversed(error.args[1]))]


def cycle_errors(uses: Iterable[Use], unit_of: Callable[[Name], Name], what: str) -> Iterator[str]:
    for cycle in cycles(uses, unit_of):
        route = " -> ".join(str(unit_of(use.file)) for use in [*cycle, cycle[0]])
        notes = (f"\n{use.file}:{use.line}: note: uses {use.used}" for use in cycle)
        yield f"{cycle[0].file}:{cycle[0].line}: error: a cycle of {what}: {route}{''.join(notes)}"


def include_errors(layers: Layers, sources: Sources) -> Iterator[str]:
    for file in sources:
        if layers.of(file) is None and file.parts[0] not in NEED_NO_LAYER:
            yield f"{file}:1: error: it is in no folder that {PAGE} lists as a layer"
    inside: defaultdict[Name, list[Use]] = defaultdict(list)
    for use in cpp_uses(sources):
        own, other = layers.of(use.file), layers.of(use.used)
        if own is None:
            continue
        start = f"{use.file}:{use.line}: error: {own}/ includes {use.used}"
        if other is None:
            yield f"{start}, which is in no layer"
        elif other == own:
            inside[own].append(use)
        elif layers.lines[other] <= layers.lines[own]:
            yield f"{start}, but {other}/ is {'beside' if layers.lines[other] == layers.lines[own] else 'above'} it"
    for layer, uses in inside.items():
        yield from cycle_errors(uses, lambda file: file.parent, f"folders in {layer}/")


def errors_in(project: Sources) -> list[str]:
    def sources(folder: Name, *endings: str) -> Sources:
        return {file: text for file, text in project.items() if file.is_relative_to(folder) and file.suffix in endings}

    layers = Layers(project.get(PAGE, ""), project)
    imports = [
        *python_uses(sources(PYTHON_CLIENT, ".py"), PYTHON_CLIENT),
        *js_uses(sources(JS_CLIENT, ".js", ".mjs", ".cjs", ".ts")),
        *ruby_uses(sources(RUBY_CLIENT, ".rb"), RUBY_CLIENT),
    ]
    return [
        *layers.errors,
        *(include_errors(layers, sources(Name(), *CPP)) if layers.lines else []),
        *cycle_errors(imports, lambda file: file, "modules"),
    ]


def main() -> int:
    listing = subprocess.check_output(
        ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"], text=True
    )
    files = filter(Path.is_file, map(Path, sorted(listing.split("\0"))))
    errors = errors_in({Name(file): file.read_text(encoding="utf-8", errors="replace") for file in files})
    for error in errors:
        print(error, file=sys.stderr)
    return 1 if errors else 0


if __name__ == "__main__":
    sys.exit(main())
