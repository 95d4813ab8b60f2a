"""Reads the failures of a release's tests, and holds them against the list of corrected results."""

import re
import tomllib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from xml.etree import ElementTree

UNITTEST_FAILURE = re.compile(r"^={70}\n(?:FAIL|ERROR): \w+ \(([\w.]+)\)(.*?)(?=^={70}$|^-{70}\nRan |\Z)", re.M | re.S)


@dataclass(frozen=True)
class Difference:
    suite: str
    case: str
    text: str


@dataclass(frozen=True)
class Correction:
    suite: str
    case: str
    now: str
    reason: str

    def explains(self, difference: Difference) -> bool:
        return (self.suite, self.case) == (difference.suite, difference.case) and self.now in difference.text


def read_corrections(toml: str) -> list[Correction]:
    """Raises ValueError."""
    document = tomllib.loads(toml)
    entries = document.pop("corrected", [])
    if document or not isinstance(entries, list):
        raise ValueError("it may hold only [[corrected]] tables")
    for number, entry in enumerate(entries, 1):
        complete = isinstance(entry, dict) and entry.keys() == {"suite", "case", "now", "reason"}
        if not complete or not all(isinstance(text, str) and text.strip() for text in entry.values()):
            raise ValueError(f"entry {number} needs exactly suite, case, now and reason, each with some text")
    return [Correction(**entry) for entry in entries]


def doctest_differences(suite: str, report: str) -> list[Difference]:
    """From doctest's XML. Raises ElementTree.ParseError where the program died while it wrote that."""

    def failures(element: ElementTree.Element, case: str) -> Iterator[Difference]:
        if element.tag in ("TestCase", "SubCase"):
            case = element.attrib["name"]
        if element.tag == "Exception" or element.get("success") == "false" and element.tag == "Expression":
            yield Difference(suite, case, "\n".join(filter(None, map(str.strip, element.itertext()))))
        else:
            for child in element:
                yield from failures(child, case)

    root = ElementTree.fromstring(report)
    if root.find(".//TestCase/OverallResultsAsserts") is None:
        return [Difference(suite, "", "it ran no test")]
    return list(failures(root, ""))


def unittest_differences(suite: str, log: str) -> list[Difference]:
    return [Difference(suite, case, text.strip()) for case, text in UNITTEST_FAILURE.findall(log)]


def unmatched(
    differences: Iterable[Difference], corrections: Iterable[Correction]
) -> tuple[list[Difference], list[Correction]]:
    """What is left of both when each correction has explained one difference."""
    unexplained, unused = [], list(corrections)
    for difference in differences:
        if correction := next((each for each in unused if each.explains(difference)), None):
            unused.remove(correction)
        else:
            unexplained.append(difference)
    return unexplained, unused
