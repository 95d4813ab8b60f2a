"""The `koine` command in an empty folder, against a daemon on its default socket and on the network."""

import fcntl
import os
import re
import select
import subprocess
import tempfile
import termios
from pathlib import Path

from support import KOINE, PATIENCE, DaemonCase

TOKEN = "a-token-for-these-tests-alone-0123456789"


class Terminal:
    def __init__(self, command, keyboard):
        self.command, self.keyboard = command, keyboard

    def type(self, keys):
        os.write(self.keyboard, keys.encode())

    def expect(self, text):
        """Gives what was shown up to the end of that text."""
        shown = b""
        while text.encode() not in shown:
            assert select.select([self.keyboard], [], [], PATIENCE)[0], f"{text!r} is not in {shown!r}"
            shown += os.read(self.keyboard, 1)
        return shown.decode()

    def echoes(self):
        return bool(termios.tcgetattr(self.keyboard)[3] & termios.ECHO)


class ShellCase(DaemonCase):
    flags = ("--listen=tcp:127.0.0.1:0", "--listen=http:127.0.0.1:0")
    variables = {"KOINE_TOKEN": TOKEN}

    def setUp(self):
        super().setUp()
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="koine-"))).resolve()

    def over(self, scheme):
        return "--connect=" + re.search(rf"{scheme}:127\.0\.0\.1:\d+", self.daemon.log())[0]

    def save(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return name

    def options(self, **given):
        variables = {name: value for name, value in os.environ.items() if not name.startswith("KOINE_")}
        variables |= {"XDG_RUNTIME_DIR": str(self.daemon.folder), "XDG_STATE_HOME": str(self.folder), "TERM": "xterm"}
        return {"cwd": self.folder, "env": variables | self.variables, "umask": 0o22, **given}

    def koine(self, *words, input=""):
        options = self.options(input=input, capture_output=True, timeout=PATIENCE, errors="surrogateescape")
        done = subprocess.run([KOINE, *words], check=False, **options)
        return done.returncode, done.stdout, done.stderr

    def output(self, *words, input=""):
        status, printed, said = self.koine(*words, input=input)
        self.assertEqual((status, said), (0, ""), words)
        return printed

    def failure(self, expected, *words):
        status, _, said = self.koine(*words)
        self.assertEqual(status, expected, said)
        return said

    def start(self, *words, **given):
        command = self.enterContext(subprocess.Popen([KOINE, *words], **self.options(**given)))
        self.addCleanup(command.kill)
        return command

    def on_terminal(self, *words):
        keyboard, screen = os.openpty()
        self.addCleanup(os.close, keyboard)
        self.addCleanup(os.close, screen)
        streams = {"stdin": screen, "stdout": screen, "stderr": screen}
        leading = {"start_new_session": True, "preexec_fn": lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0)}
        return Terminal(self.start(*words, **streams, **leading), keyboard)
