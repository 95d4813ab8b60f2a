"""The same commands under `koine node` and the stock `node` give the same output and status."""

import os
import pty
import re
import shlex
import signal
import subprocess
import sys
import termios
import unittest
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from support import KOINE, PATIENCE, DaemonCase

NODE = Path(sys.prefix) / "bin/node"
RAN_WARM = re.compile(r"koine: ran in the template \w+\r?\n")
VARYING = re.compile(r"(?<=duration_ms)\W+[\d.]+|[\d.]+ms|(?<=\(node:)\d+")


def sections(text: str, marker: str) -> list[tuple[str, str]]:
    """Pairs of a heading and the text under it."""
    return [(part.partition("\n")[0], part.partition("\n")[2]) for part in re.split(f"(?m)^{marker} ", text)[1:]]


def take_line(text: str, marker: str, default: str) -> tuple[str, str]:
    line, _, rest = text.partition("\n")
    return (line.removeprefix(f"{marker} "), rest) if line.startswith(f"{marker} ") else (default, text)


class StockNode(DaemonCase):
    flags = ("--engines=js",)
    config = '[template.warm.js]\npaths = ["."]\npreload = ["keeper"]\n'
    files = {
        "node_modules/keeper/index.js": """
            const { stdout, exit } = process, later = setTimeout;
            exports.leave = (text) => later(() => { stdout.write(text); exit(3); });""",
    }

    def variables_with(self, more: Mapping[str, str]) -> dict[str, str]:
        return {**os.environ, "KOINE_ADDRESS": self.daemon.address, "KOINE_VERBOSE": "1", **more}

    def run_node(self, command: Sequence[str | Path], folder: Path, stdin: str = "", **variables: str) -> list[Any]:
        done = subprocess.run(
            command,
            cwd=folder,
            env=self.variables_with(variables),
            input=stdin,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )
        return [done.returncode, VARYING.sub("", done.stdout), VARYING.sub("", done.stderr)]

    def compare(self, words: Sequence[str], folder: Path, stdin: str = "", **variables: str) -> None:
        ours = self.run_node([KOINE, "node", *words], folder, stdin, **variables)
        ours[2], warm_runs = RAN_WARM.subn("", ours[2])
        self.assertEqual(warm_runs, 1, ours)
        theirs = self.run_node([NODE, *words], folder, stdin, **variables)
        self.assertNotEqual(theirs, [0, "", ""])
        for our_part, their_part in zip(ours[::-1], theirs[::-1], strict=True):
            self.assertEqual(our_part, their_part)

    def test_programs(self) -> None:
        self.maxDiff = None
        programs = sections(Path(__file__).with_name("node_programs.txt").read_text(), "---")
        for index, (title, text) in enumerate(programs):
            with self.subTest(title):
                command, text = take_line(text, r"$", "main.js")
                stdin, text = take_line(text, "<", "")
                for name, code in sections(text if text.startswith("==> ") else f"==> main.js\n{text}", "==>"):
                    self.daemon.file(f"{index}/{name}", code)
                words = shlex.split(command)
                variables = dict(word.split("=") for word in words if re.match("[A-Z_]+=", word))
                self.compare(words[len(variables) :], self.daemon.folder / str(index), stdin, **variables)

    def test_a_preloaded_library_may_have_kept_parts_of_process(self) -> None:
        code = "process.on('exit', console.log); console.log('first'); require('keeper').leave('last')"
        self.compare(["-e", code], self.daemon.folder, KOINE_TEMPLATE="warm")

    def test_koine_is_at_hand_and_a_stored_function_outlives_an_exit(self) -> None:
        code = """
            import { shared } from 'koine';
            shared.double = async (n) => (await import('timers/promises')).setTimeout(1, 2 * n);
            console.log((await import('module')).createRequire('/')('koine').shared === shared);
            process.exit(4)"""
        self.assertEqual(self.run_node([KOINE, "node", "-e", code], self.daemon.folder)[:2], [4, "true\n"])
        self.assertEqual(self.client.ask("call", path="double", args=[21]), 42)

    def test_what_could_differ_is_declined(self) -> None:
        for words, variables, reason in [
            (["--test"], {}, "--test"),
            (["--max-old-space-size=99", "-e", "0"], {}, "--max-old-space-size"),
            (["-e"], {}, "-e lacks its value"),
            (["--input-type=other"], {}, "'other'"),
            (["inspect"], {}, "debugger"),
            ([], {"NODE_OPTIONS": "--no-warnings"}, "NODE_OPTIONS"),
            ([], {"NODE_EXTRA_CA_CERTS": "more.pem"}, "NODE_EXTRA_CA_CERTS"),
            (["node_modules/keeper"], {}, "as a library"),
        ]:
            workspace = self.client.open(template="warm", env=variables)
            self.assertIn(reason, workspace.ask("workspace.run", language="js", args=words)["declined"])

    def test_a_terminal_is_left_as_it_was_after_an_interrupt(self) -> None:
        code = "process.stdin.setRawMode(true).resume(); console.log(process.stdout.isTTY)"
        near, far = pty.openpty()
        self.addCleanup(os.close, far)
        before = termios.tcgetattr(far)
        variables = self.variables_with({"NO_COLOR": "1"})
        with (
            open(near, "rb") as screen,
            subprocess.Popen([KOINE, "node", "-e", code], stdin=far, stdout=far, stderr=far, env=variables) as job,
        ):
            self.assertEqual(screen.readline().strip(), b"true")
            self.assertNotEqual(termios.tcgetattr(far), before)
            job.send_signal(signal.SIGINT)
            self.assertEqual(job.wait(PATIENCE), -signal.SIGINT)
            self.assertRegex(screen.readline().decode(), RAN_WARM)
            self.assertEqual(termios.tcgetattr(far), before)


if __name__ == "__main__":
    unittest.main()
