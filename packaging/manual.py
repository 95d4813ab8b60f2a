"""Prints a program's manual page, made from its --help so that the two cannot differ.

Usage: manual.py VERSION PROGRAM SUMMARY RELATED_PAGE
"""

import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

HEADING = re.compile(r"(\w[\w -]*):")
# A term and its meaning are two spaces or more apart. A line that starts further in goes on with the meaning.
ROW = re.compile(r" {2,10}(\S.*?)(?:(?<!,) {2,}(\S.*))?")


def output_of(*command: str) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def roff(text: str) -> str:
    return r"\&" + text.strip().replace("\\", r"\e").replace("-", r"\-").replace("'", r"\(aq").replace("`", r"\(ga")


def rows(lines: list[str]) -> Iterator[str]:
    for line in lines:
        if row := ROW.fullmatch(line):
            yield from (".TP", rf"\fB{roff(row[1])}\fR", roff(row[2] or ""))
        else:
            yield roff(line)


def body(help_text: str, *, is_subcommand: bool) -> Iterator[str]:
    def heading(title: str) -> str:
        return f".PP\n{roff(title.capitalize())}:" if is_subcommand else f".SH {title.upper()}"

    for paragraph in re.split(r"\n\s*\n", help_text.strip()):
        first, *rest = lines = [line.rstrip() for line in paragraph.splitlines()]
        if first.startswith("Usage:"):
            yield from (heading("Synopsis"), ".nf", roff(first.removeprefix("Usage:")), *map(roff, rest), ".fi")
            yield ".PP" if is_subcommand else heading("Description")
        elif first == "Examples:":
            yield from (heading("Examples"), ".IP", ".nf", *map(roff, rest), ".fi")
        elif title := HEADING.fullmatch(first):
            yield from (heading(title[1]), *rows(rest))
        else:
            yield from map(roff, lines)
            yield ".PP"


def subcommands(help_text: str) -> list[str]:
    table = help_text.partition("\nCommands:\n")[2].partition("\n\n")[0]
    return [row[1] for line in table.splitlines() if (row := ROW.fullmatch(line))]


def page(version: str, program: str, summary: str, related: str) -> Iterator[str]:
    name = Path(program).name
    help_text = output_of(program, "--help")
    yield from (f'.TH {name.upper()} 1 "" "Koine {version}"', ".nh", ".ad l", ".SH NAME", rf"{name} \- {summary}")
    yield from body(help_text, is_subcommand=False)
    for command in subcommands(help_text):
        yield f".SH {name.upper()} {command.upper()}"
        yield from body(output_of(program, "help", command), is_subcommand=True)
    yield from (".SH SEE ALSO", f".BR {related} (1),", "and the manual in share/doc/koine.")


if __name__ == "__main__":
    print(*page(*sys.argv[1:]), sep="\n")
