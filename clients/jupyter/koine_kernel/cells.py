"""Reading a cell's text."""

import io
import re
import tokenize
from dataclasses import dataclass, replace
from typing import Self

from .languages import language_named
from .magics import plain_python

_MAGIC = re.compile(r"\ufeff?\s*(%%(\w*)[ \t]*)")
_NAME = r"[$@]*[^\W\d][\w$]*"
_STEP = r"(?:\??\.|&\.|::|->)"
_DOTTED = rf"{_NAME}(?:{_STEP}{_NAME})*"
_QUESTION = re.compile(rf"\s*(?:\?\??({_DOTTED})|({_DOTTED})\?\??)\s*")
_TOP_LEVEL_NAME = re.compile(r"(?<![\w$@])(?<![^.]\.)[^\W\d]\w*")
_PHP_VARIABLE = re.compile(r"\$([^\W\d]\w*)")
# A cursor's surroundings are looked at this far, so that a long cell costs no more than a short one.
_NEAR = 2000


@dataclass(frozen=True)
class Cell:
    language: str
    #: Without the magic, but with its line, so that line numbers are the cell's own.
    code: str

    @classmethod
    def read(cls, text: str, default_language: str) -> Self:
        magic = _MAGIC.match(text)
        if not magic:
            return cls(default_language, text)
        return cls(language_named(magic[2]), "\n" * magic[0].count("\n") + text[magic.end() :])

    def runnable(self) -> Self:
        """Raises UsageError for what only IPython runs."""
        return replace(self, code=plain_python(self.code)) if self.language == "python" else self

    def names(self) -> set[str]:
        """Every word that may be a variable of the top level."""
        return set((_PHP_VARIABLE if self.language == "php" else _TOP_LEVEL_NAME).findall(self.code))

    def question(self) -> str | None:
        """The name in `name?` or `?name`."""
        asked = _QUESTION.fullmatch(self.code)
        return asked and (asked[1] or asked[2])

    def hides_result(self) -> bool:
        """As in IPython, where no statement needs a semicolon."""
        if self.language != "python" or ";" not in self.code:
            return False
        tokens = tokenize.generate_tokens(io.StringIO(self.code).readline)
        try:
            words = [token.string for token in tokens if token.type != tokenize.COMMENT and token.string.strip()]
        except (tokenize.TokenError, SyntaxError):
            return False
        return words[-1:] == [";"]

    def has_open_block(self) -> bool:
        """At a Python console, only an empty line ends a block."""
        lines = self.code.split("\n")
        head = next((line for line in reversed(lines) if line[:1].strip()), "")
        is_indented = bool(lines[-1].strip()) and lines[-1][0].isspace()
        return self.language == "python" and is_indented and head.rstrip().endswith(":")

    def next_indent(self) -> str:
        line = self.code.rstrip("\n").rpartition("\n")[2]
        indent = line[: len(line) - len(line.lstrip())]
        return indent + "    " if self.language == "python" and line.rstrip().endswith(":") else indent


def unfinished_magic(before_cursor: str) -> str | None:
    found = re.fullmatch(r"\s*(%%\w*)", before_cursor)
    return found and found[1]


def path_of(dotted: str) -> list[str]:
    return re.split(_STEP, dotted)


def names_at(text: str, cursor: int) -> list[str]:
    """What the cursor may ask about: the dotted name that it touches, and then the functions whose calls it is in."""
    start = max(cursor - _NEAR, 0)
    near, cursor = text[start : cursor + _NEAR], cursor - start
    touched: list[str] = []
    calls: list[str | None] = []
    for token in re.finditer(rf"({_DOTTED})(\()?|[()]", near):
        if token.start() > cursor:
            break
        if token[1] and cursor <= token.end(1):
            rest_of_word = re.match(r"[\w$@]*", near[cursor:])
            touched = [near[token.start() : cursor + (rest_of_word.end() if rest_of_word else 0)]]
        elif token.start() < cursor and token[0].endswith("("):
            calls.append(token[1])
        elif token.start() < cursor and token[0] == ")" and calls:
            calls.pop()
    return [name for name in (*touched, *reversed(calls)) if name]
