"""Follows the libraries' pages of the manual.

A fenced block whose last tag is a file's name is saved. In a `console` block each "$ " line is a command, and the lines
up to the next are what it prints. A page's commands share one shell.
"""

import os
import re
import select
import signal
import subprocess
import tempfile
import unittest
from pathlib import Path

from support.daemon import PATIENCE, PROGRAMS, PROJECT, eventually, free_port

FENCE = re.compile(r"^```(\w+)(?:.* ([\w/]+\.\w+))?\n((?s:.*?))^```$", re.MULTILINE)
END = b"\0"


class Manual(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="koine-")))
        (self.folder / "node_modules").mkdir()
        (self.folder / "node_modules/koine-client").symlink_to(PROJECT / "clients/js")
        variables = {
            "PATH": f"{PROGRAMS}:{os.environ['PATH']}",
            "HOME": str(self.folder),
            "LANG": "C.UTF-8",
            "XDG_RUNTIME_DIR": str(self.folder),
            "PYTHONPATH": str(PROJECT / "clients/python"),
            "PYTHONDONTWRITEBYTECODE": "1",
            "RUBYLIB": str(PROJECT / "clients/ruby/lib"),
        }
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "bufsize": 0}
        self.shell = self.enterContext(
            subprocess.Popen("bash", cwd=self.folder, env=variables, process_group=0, **pipes)
        )
        self.addCleanup(os.killpg, self.shell.pid, signal.SIGKILL)

    def output_of(self, command):
        self.shell.stdin.write(f"{{ {command}\n}} </dev/null; printf '\\0'\n".encode())
        printed = b""
        while not printed.endswith(END):
            self.assertTrue(select.select([self.shell.stdout], [], [], PATIENCE)[0], f"{command} hangs: {printed}")
            more = self.shell.stdout.read(1 << 16)
            self.assertTrue(more, f"{command} ended the shell: {printed}")
            printed += more
        if command.startswith("koined"):
            # A reader takes longer to type the next command than the daemon takes to start.
            eventually(lambda: self.output_of("grep -s listening koined.log"), "the daemon")
        return printed.removesuffix(END).decode()

    def follow(self, page):
        text = (PROJECT / "docs" / page).read_text()
        for port in ("7411", "7412"):
            text = re.sub(rf":{port}\b", f":{free_port()}", text)
        commands = 0
        for tag, name, block in FENCE.findall(text):
            if name:
                (self.folder / name).parent.mkdir(exist_ok=True)
                (self.folder / name).write_text(block)
            elif tag == "console":
                for step in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
                    command, _, expected = step.partition("\n")
                    self.assertMultiLineEqual(self.output_of(command), expected, command)
                    commands += 1
        self.assertGreater(commands, 0)

    def test_the_libraries(self):
        self.follow("clients.md")

    def test_remote_evaluation(self):
        self.follow("guide-remote.md")

    def test_a_thin_ui(self):
        self.follow("guide-thin-ui.md")
