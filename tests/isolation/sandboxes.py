"""What the tests of sandboxes share: attempts in every language, and a daemon of another user."""

import os
import subprocess
import unittest
from typing import Any, ClassVar

from support import KOINED, PROGRAMS, Daemon, DaemonCase, Workspace

SCRIPT_ERROR = -32000
DENIED = -32006
NOBODY = 65534
HAS_PHP = (PROGRAMS.parent / "lib/koine/engines/php").is_dir()

# Each uses the binding `path`.
READ = {
    "python": "open(path).read()",
    "js": "require('node:fs').readFileSync(path, 'utf8')",
    "ruby": "File.read(path)",
    "php": "(new SplFileObject($path))->fread(100)",
}
WRITE = {
    "python": "with open(path, 'w') as file: file.write('written')",
    "js": "await require('node:fs').promises.writeFile(path, 'written')",
    "ruby": "File.write(path, 'written')",
    "php": "(new SplFileObject($path, 'w'))->fwrite('written')",
}
LIST = {
    "python": "__import__('os').listdir(path)",
    "js": "require('node:fs').readdirSync(path)",
    "ruby": "Dir.children(path)",
    "php": "array_map('basename', array_keys(iterator_to_array(new FilesystemIterator($path))))",
}
# Each gives the first line from `host` and `port`, or from the Unix socket `host` where `port` is 0.
GREET = {
    "python": """
import socket
with socket.create_connection((host, port)) if port else socket.socket(socket.AF_UNIX) as peer:
    if not port: peer.connect(host)
    line = peer.recv(100).decode()
line""",
    "js": """await new Promise((done, fail) => require('node:net').connect(port ? {host, port} : {path: host})
        .on('data', (bytes) => done(String(bytes))).on('error', fail))""",
    "ruby": "require 'socket'; (port > 0 ? Socket.tcp(host, port) : UNIXSocket.new(host)).gets.encode('UTF-8')",
    "php": """$place = $port ? (str_contains($host, ':') ? "tcp://[$host]:$port" : "tcp://$host:$port") : "unix://$host";
        fgets(@stream_socket_client($place) ?: throw new RuntimeException('no connection'))""",
}


class SandboxCase(DaemonCase):
    #: The daemon's, where it is not the tests' own.
    user: ClassVar[int | None] = None

    @classmethod
    def setUpClass(cls) -> None:
        identity: dict[str, Any] = {}
        if cls.user is not None:
            identity = {"user": cls.user, "group": cls.user, "extra_groups": []}
            if os.geteuid() != 0 or subprocess.run(["test", "-x", KOINED], check=False, **identity).returncode != 0:
                raise unittest.SkipTest("it takes root, and a build that another user can read")
        cls.daemon = Daemon(cls.config, cls.flags, cls.variables)
        cls.addClassCleanup(cls.daemon.close)
        for name, text in cls.files.items():
            cls.daemon.file(name, text).chmod(0o600)
        cls.prepare()
        if cls.user is not None:
            for path in (cls.daemon.folder, *cls.daemon.folder.rglob("*")):
                os.lchown(path, cls.user, cls.user)
        cls.daemon.start(**identity)

    @classmethod
    def prepare(cls) -> None:
        """Runs before the daemon starts."""

    def results(self, guest: Workspace, attempts: dict[str, str], **bindings: Any) -> list[Any]:
        """The different ones that the languages give."""
        found = [guest.evaluate(language, code, bindings=bindings) for language, code in self._here(attempts)]
        return [result for index, result in enumerate(found) if result not in found[:index]]

    def assert_refused(self, guest: Workspace, attempts: dict[str, str], **bindings: Any) -> None:
        for language, code in self._here(attempts):
            error = guest.failure(language, code, bindings=bindings)
            self.assertEqual(error.code, SCRIPT_ERROR, (language, bindings, error))
            self.assertRegex(error.message, r"(?i)errno|\bE[A-Z]{4,}|denied|no such|read-only|refused|unreach|no conn")

    @staticmethod
    def _here(attempts: dict[str, str]) -> list[tuple[str, str]]:
        return [(language, code) for language, code in attempts.items() if language != "php" or HAS_PHP]
