"""What a sandbox reaches, of files, the environment and other processes. The tests make all that a guest tries."""

import errno
import os
import re
import socket
import subprocess
import sys
import unittest
from pathlib import Path

from sandboxes import DENIED, GREET, LIST, NOBODY, READ, WRITE, SandboxCase
from support import ENDED, KOINED, PROJECT, Daemon, children_of, eventually, is_alive

ERRNO_OF = """
import ctypes, os, socket
def errno_of(action, *arguments):
    try:
        action(*arguments)
    except OSError as error:
        return error.errno
"""


class Reach(SandboxCase):
    config = """
        [template.guest]
        python = { paths = ["libraries/python"], preload = ["keeps_files"] }
        js.paths = ["libraries/js"]
        ruby.paths = ["libraries/ruby"]
        sandbox = { read = ["data", "shortcut"], write = ["out"] }

        [[token]]
        name = "ui"
        token-file = "out/keys/ui.token"
        methods = ["get"]
    """
    flags = ("--token-file=data/main.token",)
    variables = {"DAEMONS_SECRET": "of the daemon's alone"}
    files = {
        "hidden.txt": "hidden",
        "data/table.csv": "n\n1\n2\n",
        "data/main.token": "the-main-token",
        "linked/note.txt": "note",
        "out/keys/ui.token": "a-scoped-token",
        "libraries/python/keeps_files.py": "hidden, table = open('hidden.txt'), open('data/table.csv')",
        "libraries/js/node_modules/twice/index.js": "module.exports = (n) => 2 * n",
        "libraries/ruby/thrice.rb": "def thrice(n) = 3 * n",
    }

    @classmethod
    def prepare(cls):
        (cls.daemon.folder / "shortcut").symlink_to("linked")
        (cls.daemon.folder / "data/way_out").symlink_to("../hidden.txt")

    def setUp(self):
        super().setUp()
        self.guest = self.open()

    def open(self, **params):
        guest = self.client.open(template="guest", **params)
        guest.evaluate("python", ERRNO_OF)
        return guest

    def path(self, name):
        return str(self.daemon.folder / name)

    def test_it_reads_what_is_listed_and_nothing_else(self):
        self.assertEqual(self.results(self.guest, READ, path=self.path("data/table.csv")), ["n\n1\n2\n"])
        self.assertEqual(self.results(self.guest, READ, path=self.path("shortcut/note.txt")), ["note"])
        for name in "hidden.txt", "data/../hidden.txt", "data/way_out", "koine.toml":
            self.assert_refused(self.guest, READ, path=self.path(name))
        self.assertEqual(self.guest.evaluate("ruby", f"`cat {self.path('hidden.txt')} 2>/dev/null`"), "")

    def test_it_writes_what_is_listed_and_nothing_else(self):
        self.results(self.guest, WRITE, path=self.path("out/result"))
        self.assertEqual(Path(self.path("out/result")).read_text(), "written")
        for name in "new", "hidden.txt", "data/table.csv", "data/new", "libraries/ruby/thrice.rb":
            self.assert_refused(self.guest, WRITE, path=self.path(name))
        code = "[errno_of(os.chmod, path, 0o666), errno_of(os.truncate, path, 0), errno_of(os.remove, path)]"
        bindings = {"path": self.path("data/table.csv")}
        self.assertEqual(self.guest.evaluate("python", code, bindings=bindings), [errno.EROFS] * 3)

    def test_a_parent_is_passed_but_not_listed(self):
        self.assertEqual(self.results(self.guest, LIST, path=self.path("linked")), [["note.txt"]])
        for path in self.daemon.folder, "/":
            self.assert_refused(self.guest, LIST, path=str(path))

    def test_its_folder_is_fresh_and_its_own(self):
        folder, home, temporary = self.guest.evaluate("ruby", "[Dir.pwd, Dir.home, ENV['TMPDIR']]")
        self.assertEqual([home, temporary], [folder, folder])
        self.assertEqual(self.guest.evaluate("js", "require('node:os').tmpdir()"), folder)
        self.assertEqual(self.guest.evaluate("python", "__import__('tempfile').gettempdir()"), folder)
        self.assertEqual(self.results(self.guest, LIST, path="."), [[]])
        self.results(self.guest, WRITE, path="mine")
        self.assert_refused(self.open(), READ, path=f"{folder}/mine")
        self.assertFalse(os.path.exists(folder))

    def test_it_has_nothing_of_the_daemons_environment(self):
        guest = self.open(env={"GIVEN": "yes"})
        self.assertEqual(guest.evaluate("js", "process.env.GIVEN"), "yes")
        views = {
            "python": "str(os.environ) + open('/proc/self/environ').read()",
            "js": "JSON.stringify(process.env)",
            "ruby": "ENV.to_h.inspect + `env`",
            "php": "json_encode([getenv(), $_SERVER])",
        }
        self.assertNotIn("DAEMONS_SECRET", str(self.results(guest, views)))

    def test_no_descriptor_of_the_template_leads_outside(self):
        code = "import keeps_files; [keeps_files.hidden.read(), keeps_files.table.read()]"
        for guest in self.guest, self.open():
            self.assertEqual(guest.evaluate("python", code), ["", "n\n1\n2\n"])
        # Each is set to the mode that it has.
        code = "[errno_of(os.chmod, file, os.stat(file).st_mode) for file in (0, '/proc/self/exe')]"
        self.assertEqual(self.guest.evaluate("python", code), [errno.EROFS] * 2)

    def test_the_daemons_secrets_stay_out_of_listed_folders(self):
        for name in "data/main.token", "out/keys/ui.token":
            self.assert_refused(self.guest, READ, path=self.path(name))
            self.assert_refused(self.guest, WRITE, path=self.path(name))

    def test_a_file_that_was_replaced_is_hidden_from_the_next_guest(self):
        token = Path(self.path("data/main.token"))
        fresh = self.daemon.file("data/fresh", "the-next-token")
        fresh.rename(token)
        self.assert_refused(self.open(), READ, path=str(token))

    def test_it_has_no_powers_of_root(self):
        self.assertRegex(self.guest.evaluate("ruby", "File.read('/proc/self/status')"), r"CapPrm:\s0+\n")
        self.guest.evaluate("python", f"os.chdir({self.path('out')!r}); open('program', 'w').close()")
        for attempt in (
            "os.chmod, 'program', 0o4755",
            "os.open, 'other', os.O_CREAT, 0o2755",
            "os.chown, 'program', 1, 1",
            "os.mknod, 'null', 0o20600, os.makedev(1, 3)",
            "os.chroot, '.'",
            "os.unshare, os.CLONE_NEWUSER",
            "os.listdir, '/proc/sys'",
            "socket.socket, socket.AF_VSOCK",
            "socket.socket, socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_SCTP",
        ):
            self.assertIsNotNone(self.guest.evaluate("python", f"errno_of({attempt})"), attempt)

    def test_it_has_no_memory_that_no_limit_sees(self):
        code = "libc = ctypes.CDLL(None); [libc.memfd_create(b'name', 0), libc.shmget(0, 4096, 0o1600)]"
        self.assertEqual(self.guest.evaluate("python", code), [-1, -1])

    def test_no_child_gets_away_from_the_keeper(self):
        clone, untraced = {"x86_64": 56, "aarch64": 220}[os.uname().machine], 0x800000
        for flag in untraced, os.CLONE_NEWUSER:
            code = f"ctypes.CDLL(None, use_errno=True).syscall({clone}, {flag}, 0, 0, 0, 0), ctypes.get_errno()"
            self.assertEqual(self.guest.evaluate("python", code), [-1, errno.EPERM])

    def test_it_has_no_network_but_its_own_loopback(self):
        with socket.create_server(("127.0.0.1", 0)) as server:
            self.assert_refused(self.guest, GREET, host="127.0.0.1", port=server.getsockname()[1])
        self.assert_refused(self.guest, GREET, host=str(self.daemon.path), port=0)
        code = "own = socket.create_server(('localhost', 0)); socket.create_connection(own.getsockname()).close()"
        self.guest.evaluate("python", code)

    def test_it_sees_and_signals_no_other_process(self):
        other = self.open()
        listed = self.guest.evaluate("python", "[int(name) for name in os.listdir('/proc') if name.isdigit()]")
        self.assertEqual(listed, [self.guest.evaluate("js", "process.pid")])
        keeper = int(Path(f"/proc/{self.guest.pid}/stat").read_text().rpartition(")")[2].split()[1])
        signals = {"python": "os.kill(pid, 0)", "js": "process.kill(pid, 0)", "ruby": "Process.kill(0, pid)"}
        for pid in self.daemon.process.pid, other.pid, keeper:
            self.assert_refused(self.guest, signals, pid=pid)
            self.assert_refused(self.guest, READ, path=f"/proc/{pid}/cmdline")
            self.assertEqual(self.guest.evaluate("python", f"ctypes.CDLL(None).ptrace(0x4206, {pid}, 0, 0)"), -1)

    def test_real_work_runs(self):
        self.assertEqual(
            self.guest.evaluate("js", "require('twice')(koine.eval('ruby', 'require \"thrice\"; thrice 7'))"), 42
        )
        self.assertEqual(
            self.guest.evaluate("ruby", "require 'csv'; Thread.new { CSV.parse('a,b') }.value"), [["a", "b"]]
        )
        self.assertEqual(self.guest.evaluate("ruby", "File.write('/dev/null', File.read('/dev/urandom', 4))"), 4)
        code = "String(require('node:child_process').execSync('python -Sc \"print(6)\" | cat'))"
        self.assertEqual(self.guest.evaluate("js", code), "6\n")
        code = "import multiprocessing\nwith multiprocessing.get_context('fork').Pool(2) as p: n = p.map(abs, [-1])\nn"
        self.assertEqual(self.guest.evaluate("python", code), [1])

    def test_pandas_runs(self):
        code = "import pandas; int(pandas.read_csv(path).n.sum())"
        self.assertEqual(self.guest.evaluate("python", code, bindings={"path": self.path("data/table.csv")}), 3)

    def test_a_folder_outside_is_refused(self):
        self.assertEqual(self.open(cwd="data").evaluate("ruby", "Dir.pwd"), self.path("data"))
        for folder in ".", "libraries", "missing", "data/..":
            self.assertEqual(self.client.refusal("workspace.open", template="guest", cwd=folder).code, DENIED, folder)
        self.assertEqual(self.client.refusal("workspace.open", template="guest", cwd="data/missing").code, -32004)

    def test_nothing_outlives_it(self):
        self.guest.evaluate("ruby", "spawn('sleep', '600', pgroup: true)")
        [sleeper] = children_of(self.guest.pid)
        self.assertEqual(self.guest.ask("workspace.finish"), {"status": 0})
        eventually(lambda: not is_alive(sleeper))
        error = self.open().failure("python", "os.kill(os.getpid(), 9)")
        self.assertEqual((error.code, error.data["signal"]), (ENDED, 9))


class UnprivilegedReach(Reach):
    user = NOBODY
    # It is slow to load, and no different here.
    test_pandas_runs = None


class DaemonsFolder(SandboxCase):
    config = """
        engines = ["python"]
        modules = ["modules"]
        token-file = "keys/main/token"
        state-file = "state.db"
        template.guest.sandbox.write = ["."]
        template.sharing = { sandbox = {}, python = { paths = ["libraries"], preload = ["maps"] } }
    """
    files = {
        "libraries/maps.py": "import mmap; memory = mmap.mmap(-1, 1)",
        "modules/.keep": "",
        "keys/main/token": "the-main-token",
        "plain": "plain",
    }

    def test_a_guest_that_may_write_it_gets_nothing_of_the_daemons(self):
        guest = self.client.open(template="guest", cwd=".")
        self.assertEqual(guest.evaluate("python", f"{ERRNO_OF}\nopen('plain', 'r+').read()"), "plain")
        for attempt in (
            "open, 'koine.toml'",
            "os.remove, 'koine.toml'",
            "os.link, 'koine.toml', 'copy'",
            "os.rename, 'keys', 'moved'",
            "os.rename, 'keys/main', 'keys/moved'",
            "socket.socket(socket.AF_UNIX).connect, 'koine.sock'",
            "open, 'modules/mine.py', 'w'",
            "open, 'state.db'",
            *(f"open, 'state.db-{companion}', '{mode}'" for companion in ("wal", "shm", "journal") for mode in "ra"),
        ):
            self.assertIsNotNone(guest.evaluate("python", f"errno_of({attempt})"), attempt)

    def test_guests_share_no_memory(self):
        self.assertIn("would share", self.client.refusal("workspace.open", template="sharing").message)


class Refusals(unittest.TestCase):
    # Runs the rest of the arguments so that the listed system calls fail, or all but those.
    FILTERED = """
import ctypes, os, sys
ALLOW, FAIL = 0x7FFF0000, 0x50000 | 38
listed, others = (FAIL, ALLOW) if sys.argv[1] == "without" else (ALLOW, FAIL)
seccomp = ctypes.CDLL("libseccomp.so.2")
seccomp.seccomp_init.restype = ctypes.c_void_p
rules = ctypes.c_void_p(seccomp.seccomp_init(others))
for call in sys.argv[2].split():
    seccomp.seccomp_rule_add(rules, listed, seccomp.seccomp_syscall_resolve_name(call.encode()), 0)
assert seccomp.seccomp_load(rules) == 0
os.execv(sys.argv[3], sys.argv[3:])
"""

    def check(self, sandbox, *calls, prepare=lambda folder: None):
        daemon = Daemon(f'engines = ["python"]\n[template.guest.sandbox]\n{sandbox}')
        self.addCleanup(daemon.close)
        prepare(daemon.folder)
        command = [sys.executable, "-Sc", self.FILTERED, *calls] if calls else []
        command += [KOINED, "--check-config", "--config", daemon.folder / "koine.toml"]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    def assert_says(self, checked, text):
        self.assertNotEqual(checked.returncode, 0)
        self.assertIn("the template 'guest'", checked.stderr)
        self.assertIn(text, checked.stderr)

    def test_a_sound_sandbox_passes(self):
        checked = self.check("network = true\nread = ['/']")
        self.assertEqual(checked.returncode, 0, checked.stderr)

    def test_it_names_what_the_kernel_lacks(self):
        for call, text in (
            ("unshare", "user namespace"),
            ("landlock_create_ruleset", "Landlock"),
            ("seccomp", "seccomp"),
            ("ptrace", "ptrace"),
            ("pidfd_getfd", "network"),
        ):
            self.assert_says(self.check("network = true", "without", call), text)

    def test_the_drop_in_allows_the_calls_that_the_unit_does_not(self):
        listing = subprocess.run(["systemd-analyze", "syscall-filter"], capture_output=True, text=True, check=True)
        blocks = (re.sub("#.*", "", block).split() for block in listing.stdout.split("\n\n"))
        groups = {words[0]: words[1:] for words in blocks if words}

        def calls_in(names):
            return " ".join(calls_in(groups[name]) if name[0] == "@" else name for name in names)

        def allowed_by(*files):
            text = "".join((PROJECT / "systemd" / file).read_text() for file in files)
            return calls_in(" ".join(re.findall(r"^SystemCallFilter=(.*)", text, re.MULTILINE)).split())

        self.assert_says(self.check("", "only", allowed_by("system/koine.service")), "the sandbox cannot")
        checked = self.check("network = true", "only", allowed_by("system/koine.service", "sandbox.conf"))
        self.assertEqual(checked.returncode, 0, checked.stderr)

    def test_it_names_a_wrong_path(self):
        def link(folder):
            (folder / "out").mkdir()
            (folder / "out/link").symlink_to("..")

        self.assert_says(self.check("read = ['missing']"), "/missing")
        self.assert_says(self.check("read = ['out/link']\nwrite = ['out']", prepare=link), "cannot trust the link")
