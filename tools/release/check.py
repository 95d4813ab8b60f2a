"""Runs a release's own tests against today's daemon.

Usage: check.py FULL-HASH. Run it as ./dev check-release.

Tests find their programs and files from where they lie. So the release is unpacked into build-release/, and its build/
gets its own `koine`, beside today's `koined` and scenario runner.
"""

import os
import re
import shutil
import subprocess
import sys
import textwrap
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree.ElementTree import ParseError

from differences import Correction, Difference, doctest_differences, read_corrections, unittest_differences, unmatched

TODAY = Path(__file__).resolve().parents[2]
LISTS = Path("tests/release")
LIBRARIES = ("python", "asyncio", "js", "websocket", "ruby")
EXAMPLE = re.compile(r"^```(js|python|ruby|php)$", re.MULTILINE)
SUITE_SECONDS = 600
AT_ONCE = 2


@dataclass(frozen=True)
class Suite:
    name: str
    command: list[str | Path]
    folder: Path
    variables: dict[str, str] = field(default_factory=dict)
    is_doctest: bool = True


def unpack(commit: str) -> Path:
    tree = TODAY / "build-release" / commit[:12]
    if not tree.exists():
        unfinished = tree.with_suffix(".part")
        shutil.rmtree(unfinished, ignore_errors=True)
        unfinished.mkdir(parents=True)
        archive = subprocess.check_output(["git", "archive", commit], cwd=TODAY)
        subprocess.run(["tar", "--extract"], input=archive, cwd=unfinished, check=True)
        unfinished.rename(tree)
    shutil.rmtree(tree / "build/logs", ignore_errors=True)
    for folder in ("bin", "tests", "logs"):
        (tree / "build" / folder).mkdir(parents=True, exist_ok=True)
    for shared in ("node_modules", "build/bin/koined"):
        (tree / shared).unlink(missing_ok=True)
        (tree / shared).symlink_to(TODAY / shared)
    # Through a link, the runner would find today's scenarios.
    shutil.copy(TODAY / "build/tests/scenario_tests", tree / "build/tests")
    return tree


def build(tree: Path) -> list[Difference]:
    def attempt(unity: bool) -> list[Difference]:
        settings = [f"-DRELEASE={tree}", f"-DCMAKE_UNITY_BUILD={unity}"]
        for arguments in (["-S", str(TODAY / "tools/release"), "-B", "build", *settings], ["--build", "build"]):
            done = subprocess.run(["cmake", *arguments], cwd=tree, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
            if done.returncode:
                return [Difference("build", "", done.stdout.decode(errors="replace"))]
        return []

    # Reading the headers once for each program is far cheaper, but fails where two files have a private name in common.
    return attempt(unity=True) and attempt(unity=False)


def scenario_suites(tree: Path) -> Iterator[Suite]:
    scenarios = {f"scenarios/{file.stem}": file.stem for file in sorted(tree.glob("tests/scenarios/*.txt"))}
    pages = [f"docs/{page.stem}" for page in sorted(tree.glob("docs/*.md")) if EXAMPLE.search(page.read_text("utf-8"))]
    for name, test in (scenarios | {page: page for page in pages}).items():
        command: list[str | Path] = [tree / "build/tests/scenario_tests", f"--test-case={test}"]
        yield Suite(name, command, tree, {"KOINE_TEST_ADDED_MEMBERS": "1"})


def library_suites(tree: Path) -> Iterator[Suite]:
    def suite(name: str, *arguments: str) -> Suite:
        command: list[str | Path] = [sys.executable, "-B", "-m", "unittest", *arguments]
        return Suite(f"clients/{name}", command, tree / "tests/clients", {"KOINE_LIBRARY": name}, is_doctest=False)

    for library in LIBRARIES:
        yield suite(library, "discover", "--start-directory=scenarios", "--top-level-directory=.")
    yield suite("idioms", "test_idioms.py")


def built_suites(tree: Path) -> Iterator[Suite]:
    """Those that need the release's command or module."""
    manual: list[str | Path] = [sys.executable, "-B", "-m", "unittest", "test_manual.py"]
    yield Suite("clients/manual", manual, tree / "tests/clients", is_doctest=False)
    program = tree / "build/tests/daemon_tests"
    for file in sorted(tree.glob("tests/daemon/cli_*.cpp")):
        if file.stem != "cli_install":
            yield Suite(f"daemon/{file.stem}", [program, f"--source-file=*/{file.name}"], tree)
    yield Suite("daemon/modules", [program, "--test-case=*C++ module*"], tree)


def lacks_its_engine(suite: str) -> bool:
    """As in ./dev test, what is named after an optional engine runs only where that engine is built."""
    area = re.split(r"[/_]", suite)[1] if suite.startswith(("scenarios/", "docs/")) else None
    optional = area is not None and (TODAY / "engines" / area).is_dir()
    return optional and not (TODAY / f"build/lib/koine/engines/{area}/engine.so").exists()


def run(suite: Suite, logs: Path) -> list[Difference]:
    log = logs / f"{suite.name.replace('/', '-')}.log"
    report = log.with_suffix(".xml")
    command = [*suite.command, *(["--reporters=xml", f"--out={report}"] if suite.is_doctest else [])]
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("KOINE")}
    try:
        with log.open("w") as output:
            status = subprocess.call(
                command,
                cwd=suite.folder,
                env={**inherited, "NO_COLOR": "1", **suite.variables},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                timeout=SUITE_SECONDS,
            )
        printed = log.read_text("utf-8", "replace")
        if suite.is_doctest:
            found = doctest_differences(suite.name, report.read_text("utf-8", "replace"))
        else:
            found = unittest_differences(suite.name, printed)
    except (OSError, ParseError, subprocess.TimeoutExpired) as error:
        return [Difference(suite.name, "", f"it did not finish: {error}\nSee {log}")]
    if status not in (0, 1) or (status and not found):
        found.append(Difference(suite.name, "", f"it ended with status {status}\n{printed}"))
    return found


def announced(name: str, work: Callable[[], list[Difference]]) -> list[Difference]:
    if lacks_its_engine(name):
        print(f"{name}: skipped, as its engine is not built\n", end="", flush=True)
        return []
    start = time.monotonic()
    found = work()
    outcome = f"{len(found)} different" if found else "ok"
    print(f"{name}: {outcome} ({time.monotonic() - start:.1f} s)\n", end="", flush=True)
    return found


def differences_in(tree: Path) -> list[Difference]:
    def check(suite: Suite) -> list[Difference]:
        return announced(suite.name, lambda: run(suite, tree / "build/logs"))

    pool = ThreadPoolExecutor(AT_ONCE)
    try:
        building = pool.submit(announced, "build", lambda: build(tree))
        *libraries, idioms = library_suites(tree)
        checks = [pool.submit(check, suite) for suite in (*libraries, *scenario_suites(tree))]
        if not building.result():
            checks += [pool.submit(check, suite) for suite in built_suites(tree)]
        differences = [difference for job in (building, *checks) for difference in job.result()]
        # Alone, since the released Python client misses a Ctrl-C that comes while its thread waits for a processor.
        return differences + check(idioms)
    finally:
        pool.shutdown(cancel_futures=True)


def corrections_in(listing: Path) -> list[Correction]:
    try:
        return read_corrections((TODAY / listing).read_text("utf-8"))
    except FileNotFoundError:
        return []
    except ValueError as error:
        sys.exit(f"check-release: {listing}: {error}")


def main(commit: str) -> int:
    listing = LISTS / f"{commit[:7]}.toml"
    corrections = [each for each in corrections_in(listing) if not lacks_its_engine(each.suite)]
    unexplained, unused = unmatched(differences_in(unpack(commit)), corrections)
    for correction in corrections:
        verdict = "NO LONGER DIFFERS AS LISTED" if correction in unused else "corrected"
        print(f"\n{verdict}: {correction.suite}: {correction.case}\n{textwrap.indent(correction.reason, '  ')}")
    for difference in unexplained:
        print(f"\nDIFFERS: {difference.suite}: {difference.case}\n{textwrap.indent(difference.text, '  ')}")
    if unexplained or unused:
        print(f"\ncheck-release: failed: {len(unexplained)} not in {listing}, and {len(unused)} there in vain")
        return 1
    print(f"\ncheck-release: {commit[:7]} works against this daemon; corrected results: {len(corrections)}")
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
