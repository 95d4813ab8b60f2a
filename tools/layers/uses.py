"""Reads which files of the project a source file uses. Every path is relative to the project's root."""

import ast
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath as Name

Sources = Mapping[Name, str]

INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*(["<])([^">\n]+)', re.MULTILINE)
# Statements, import(), require(), and the same in JSDoc.
JS_IMPORT = re.compile(r"""\b(?:from|import|require)\s*\(?\s*['"](\.\.?/[^'"\n]+)""")
RUBY_REQUIRE = re.compile(r"""^[^#\n]*\b(?:require|require_relative|autoload)\b[^'"\n]*['"]([^'"\n]+)""", re.MULTILINE)
RUBY_NOT_CODE = re.compile(r"""(\#\{[^{}\n]*\})|"(?:\\.|[^"\\\n#]|\#(?!\{))*"|'(?:\\.|[^'\\\n])*'|\#[^\n]*""")
# What is defined directly inside a file's one outer module.
RUBY_DEFINITION = re.compile(r"^  (?:(?:class|module) ([A-Z]\w*)|([A-Z]\w*) = )", re.MULTILINE)
RUBY_CONSTANT = re.compile(r"(?<![\w:])[A-Z]\w*")


@dataclass(frozen=True)
class Use:
    file: Name
    line: int
    used: Name


def line_of(found: re.Match[str]) -> int:
    return found.string.count("\n", 0, found.start()) + 1


def use_of_first(sources: Sources, file: Name, line: int, candidates: Iterable[Name]) -> list[Use]:
    """Empty where no candidate is the project's, as for a system header or another package."""
    names = (Name(os.path.normpath(candidate)) for candidate in candidates)
    return [Use(file, line, name) for name in names if name in sources][:1]


def cpp_uses(sources: Sources) -> Iterator[Use]:
    for file, text in sources.items():
        for found in INCLUDE.finditer(text):
            beside = [file.parent / found[2]] if found[1] == '"' else []
            yield from use_of_first(sources, file, line_of(found), [*beside, Name(found[2])])


def python_uses(sources: Sources, root: Name) -> Iterator[Use]:
    def files_of(module: Name) -> list[Name]:
        return [module.with_name(f"{module.name}.py"), module / "__init__.py"]

    for file, text in sources.items():
        for node in ast.walk(ast.parse(text, file)):
            if isinstance(node, ast.Import):
                for alias in node.names:
                    yield from use_of_first(sources, file, node.lineno, files_of(root.joinpath(*alias.name.split("."))))
            elif isinstance(node, ast.ImportFrom):
                start = file.parents[node.level - 1] if node.level else root
                module = start.joinpath(*(node.module or "").split("."))
                for alias in node.names:
                    yield from use_of_first(
                        sources, file, node.lineno, files_of(module / alias.name) + files_of(module)
                    )


def js_uses(sources: Sources) -> Iterator[Use]:
    for file, text in sources.items():
        for found in JS_IMPORT.finditer(text):
            module = file.parent / found[1]
            yield from use_of_first(sources, file, line_of(found), [module, module.with_suffix(".d.ts")])


def ruby_uses(sources: Sources, root: Name) -> Iterator[Use]:
    """Ruby finds a constant with no `require`, so naming another file's constant counts too."""
    homes = {"".join(names): file for file, text in sources.items() for names in RUBY_DEFINITION.findall(text)}
    for file, text in sources.items():
        for found in RUBY_REQUIRE.finditer(text):
            start = file.parent if "require_relative" in found[0] else root
            yield from use_of_first(sources, file, line_of(found), [start / f"{found[1].removesuffix('.rb')}.rb"])
        for found in RUBY_CONSTANT.finditer(RUBY_NOT_CODE.sub(r"\1", text)):
            if found[0] in homes:
                yield Use(file, line_of(found), homes[found[0]])
