"""The `koine` command's jobs: `run`, the stand-ins for the interpreters, and `workspace`."""

import contextlib
import fcntl
import json
import os
import select
import signal
import socket
import subprocess
import tempfile
import termios
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from support import KOINE, PATIENCE, DaemonCase, RpcError, eventually, is_alive

# Python would miss a signal that came just before one long wait.
WAIT = "import os, time\nprint(os.getpid(), flush=True)\nwhile True: time.sleep(0.01)\n"
CRASH = "import os; os.kill(os.getpid(), 9)"
WARM = "koine: ran in the template default\n"


def setUpModule() -> None:
    """A runner may have been started ignoring these. Commands would inherit that, but they inherit no handler."""
    for number in signal.SIGINT, signal.SIGHUP, signal.SIGTSTP:
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


def is_stopped(pid: int) -> bool:
    return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[0] == b"T"


class CommandCase(DaemonCase):
    """The daemon is at the default address, and each test has a folder of its own."""

    config = '[template.warm.python]\npreload = ["decimal"]\n[template.warm]\nengines = ["python"]\n'
    config += '[template.broken]\nengines = ["python"]\npython.preload = ["no_such_library"]\n'

    def setUp(self) -> None:
        super().setUp()
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="koine-"))).resolve()

    def save(self, name: str, text: str) -> str:
        (self.folder / name).write_text(text)
        return name

    def options(self, env: dict[str, str] | None = None, **given: Any) -> dict[str, Any]:
        variables = {name: value for name, value in os.environ.items() if not name.startswith(("KOINE_", "VIRTUAL_"))}
        variables |= {"XDG_RUNTIME_DIR": str(self.daemon.folder), "XDG_STATE_HOME": str(self.folder), **(env or {})}
        return {"cwd": self.folder, "env": variables, "text": True, **given}

    def koine(self, *words: str | bytes, **given: Any) -> tuple[int, str, str]:
        options = self.options(**{"input": "", "capture_output": True, "timeout": PATIENCE, **given})
        done = subprocess.run([KOINE, *words], check=False, **options)
        return done.returncode, done.stdout, done.stderr

    def start(self, *words: str, **given: Any) -> tuple[subprocess.Popen[str], int]:
        """For a job that first prints its pid."""
        options = self.options(stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, **given)
        command = self.enterContext(subprocess.Popen([KOINE, *words], **options))
        self.addCleanup(command.kill)
        assert command.stdout is not None
        return command, int(command.stdout.readline())

    def old_daemon(self) -> str:
        """The address of a relay to the daemon, which does not know `workspace.open` by the time it gets there."""
        listener = self.enterContext(socket.create_server(str(self.folder / "old.sock"), family=socket.AF_UNIX))

        def relay() -> None:
            with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX) as daemon:
                daemon.connect(str(self.daemon.path))
                with listener.accept()[0] as command:
                    while True:
                        source = select.select([command, daemon], [], [])[0][0]
                        if not (data := source.recv(1 << 20)):
                            return
                        (daemon if source is command else command).sendall(data.replace(b"workspace.open", b"later"))

        threading.Thread(target=relay, daemon=True).start()
        return f"unix:{self.folder}/old.sock"


class Jobs(CommandCase):
    def test_a_job_has_a_process_unless_it_is_told_otherwise(self) -> None:
        assert self.daemon.process is not None
        code = f"import os; print(os.getpid() == {self.daemon.process.pid})"
        script = self.save("where.py", code)
        common = [["run", "--common", script], ["run", "-w", "lab", script], ["eval", "-l", "py", code]]
        isolated = [["run", script], ["eval", "--isolated", "-l", "py", code], ["repl", "--isolated", "-l", "py"]]
        for words in common + isolated:
            self.assertEqual(self.koine(*words, input=code), (0, f"{words in common}\n", ""), words)

    def test_it_ends_as_an_interpreter_does(self) -> None:
        self.save("late.js", "setTimeout(() => { console.log('late'); process.exitCode = 3 }, 20)")
        self.save("hook.rb", "at_exit { puts 'hook'; exit 4 }; raise 'early'")
        self.save("endless.js", "setInterval(() => {}, 10); require('node:net').createServer().listen('server.sock')")
        for address in [], ["--connect", self.daemon.address]:
            self.assertEqual(self.koine("run", *address, "late.js")[:2], (3, "late\n"))
            self.assertEqual(self.koine("run", *address, "hook.rb")[:2], (4, "hook\n"))
        self.assertEqual(self.koine("run", "endless.js"), (0, "", ""))

    def test_here_is_implied_only_where_no_address_was_given(self) -> None:
        code = "import os, sys\nprint(os.getcwd(), os.umask(0) == 0o57, os.getenv('WHO'), os.getenv('A'), koine.env)\n"
        script = self.save("here.py", code.replace("koine.env", "dict(koine.env), sys.stdin.read()"))
        there = f"{self.daemon.folder} False None 1 {{'A': '1'}} typed\n"
        here = f"{self.folder} True me 1 {{'A': '1'}} typed\n"
        address = f"--connect={self.daemon.address}"
        for flags, expected in ([], here), (["--private"], here), ([address], there), ([address, "--here"], here):
            done = self.koine("run", *flags, "--env", "A=1", script, env={"WHO": "me"}, input="typed", umask=0o57)
            self.assertEqual(done, (0, expected, ""), flags)

    def test_reports_have_the_output_of_a_job_that_runs_here(self) -> None:
        script = self.save("talk.py", "import os\nprint(input(), flush=True)\nos.system('echo child')\n")
        status, records, said = self.koine("run", "--json", script, input="typed")
        self.assertEqual((status, json.loads(records)["outcome"], said), (0, "passed", "typed\nchild\n"))
        self.assertEqual(self.koine("run", "--junit", "report.xml", script, input="typed"), (0, "typed\nchild\n", ""))
        self.assertEqual(ElementTree.parse(self.folder / "report.xml").findtext(".//system-out"), "typed\nchild\n")

    def outcomes(self, *words: str) -> tuple[int, list[str], str]:
        status, records, said = self.koine("run", "--json", *words, self.save("next.js", "1"))
        return status, [json.loads(line)["outcome"] for line in records.splitlines()], said

    def test_a_death_gives_its_status(self) -> None:
        for code, expected in (CRASH, 137), ("import os; os._exit(7)", 7):
            status, outcomes, said = self.outcomes(self.save("die.py", code))
            self.assertEqual((status, outcomes), (expected, ["failed", "skipped"]))
            self.assertIn("workspace has ended", said)
        self.assertEqual(self.koine("run", self.save("die.py", "import os; os._exit(0)")), (0, "", ""))
        self.assertEqual(self.koine("repl", "--isolated", "-l", "py", input=f"{CRASH}\n1\n")[:2], (137, ""))

    def assert_statuses(self, files: dict[str, str], runs: dict[str, int]) -> None:
        for name, text in files.items():
            self.save(name, text)
        for names, expected in runs.items():
            for flags in [], ["--private"]:
                with self.subTest(names, flags=flags):
                    status, _, said = self.koine("run", *flags, *names.split())
                    self.assertEqual(status, expected, said)

    def test_a_successful_exit_hides_no_other_failure(self) -> None:
        files = {
            "test.js": "require('node:test')('a', () => { throw new Error('x') })",
            "late.js": "setTimeout(() => { throw new Error('x') }, 50)",
            "three.js": "process.exitCode = 3",
            "unit.rb": "require 'test/unit'\nclass T < Test::Unit::TestCase\n  def test_it = flunk\nend",
            "ok.py": "import sys; sys.exit(0)",
            "ok.js": "process.exit(0)",
            "soon.js": "setTimeout(() => process.exit(0))",
            "ok.rb": "exit 0",
        }
        failing = ["test.js ok.py", "ok.js late.js", "soon.js late.js", "unit.rb ok.rb"]
        self.assert_statuses(files, dict.fromkeys(failing, 1) | {"three.js ok.js": 3})

    def test_a_successful_exit_waits_for_nothing_endless_or_of_its_own(self) -> None:
        files = {
            "server.js": "setInterval(() => {}, 10); require('node:net').createServer().listen(`${process.pid}.sock`)",
            "thread.py": "import threading; threading.Thread(target=threading.Event().wait).start()",
            "busy.js": "setTimeout(() => {}, 1e6); require('node:timers/promises').setTimeout(1e6);"
            "require('node:fs').watch('.'); process.exitCode = 3; process.exit(0)",
        }
        self.assert_statuses(files, {"busy.js": 0, "server.js thread.py busy.js": 0})

    def test_a_process_that_ends_with_success_is_replaced(self) -> None:
        leave = self.save("leave.py", "import os; os._exit(0)")
        for flags in [], ["--engines=js,python"]:
            self.assertEqual(self.outcomes(*flags, leave)[:2], (0, ["passed", "passed"]))
            status, outcomes, said = self.outcomes(*flags, "next.js", leave)
            self.assertEqual((status, outcomes), (1, ["passed", "failed", "passed"]))
            self.assertIn("exit hooks of earlier files", said)

    def test_a_timeout_ends_even_native_code(self) -> None:
        status, outcomes, said = self.outcomes("--keep-going", "-t1", self.save("slow.py", "sum(range(10**13))"))
        self.assertEqual((status, outcomes[0], len(outcomes)), (124, "failed", 2), said)
        self.assertIn("new process", said)

    def test_a_timeout_ends_the_wait_for_timers(self) -> None:
        status, _, said = self.koine("run", "--timeout", "0.2", self.save("slow.js", "setTimeout(() => {}, 1e6)"))
        self.assertEqual(status, 124, said)
        self.assertIn("timed out", said)

    def test_keep_going_replaces_a_process_that_dies(self) -> None:
        page = self.save("die.md", f"```py\n{CRASH}\n```\n```py\nunreached\n```\n")
        for flags in [], ["--engines=js,python"]:
            self.assertEqual(self.outcomes("--keep-going", *flags, page)[:2], (137, ["failed", "skipped", "passed"]))

    def test_a_reader_that_has_gone_ends_it_in_silence(self) -> None:
        command, _ = self.start("run", self.save("ones.rb", "loop { puts 1 }"), stderr=subprocess.PIPE)
        assert command.stdout is not None and command.stderr is not None
        command.stdout.close()
        self.assertEqual((command.wait(PATIENCE), command.stderr.read()), (141, ""))

    def test_an_interrupt_runs_the_exit_hooks(self) -> None:
        code = "import atexit, os\natexit.register(print, 'hook')\nprint(os.getpid(), flush=True)\nwhile True: pass"
        command, pid = self.start("run", self.save("spin.py", code), stderr=subprocess.DEVNULL)
        command.send_signal(signal.SIGINT)
        self.assertEqual((command.communicate(timeout=PATIENCE)[0], command.returncode), ("hook\n", 130))
        eventually(lambda: not is_alive(pid))

    def test_a_template_is_named_by_a_flag_or_a_variable(self) -> None:
        script = self.save("warm.py", "import sys; print('decimal' in sys.modules)")
        self.assertEqual(self.koine("run", "--template", "warm", script), (0, "True\n", ""))
        self.assertEqual(self.koine("run", script, env={"KOINE_TEMPLATE": "warm"}), (0, "True\n", ""))
        self.assertIn("absent", self.koine("run", "--template", "absent", script)[2])

    def test_flags_that_contradict_each_other_are_refused(self) -> None:
        for flags in ["--common", "--here"], ["--workspace=a", "--isolated"], ["--private", "--template=warm"]:
            status, _, said = self.koine("run", *flags, "-")
            self.assertEqual(status, 2)
            self.assertIn("does not go with", said)

    def test_an_older_daemon_runs_the_job_in_its_common_process(self) -> None:
        script = self.save("args.py", "print(koine.args[0])")
        self.assertEqual(self.koine("run", "-c", self.old_daemon(), script, "--", "given"), (0, "given\n", ""))

    def test_an_older_daemon_is_an_error_where_isolation_was_asked_for(self) -> None:
        done = self.koine("eval", "-c", self.old_daemon(), "--isolated", "-l", "py", "1")
        self.assertEqual(done, (1, "", "koine: the daemon is too old to have isolated workspaces\n"))


class StandIns(CommandCase):
    def stock_because(self, reason: str, *words: str, env: dict[str, str] | None = None, **given: Any) -> str:
        status, output, said = self.koine(*words, env={"KOINE_VERBOSE": "1", **(env or {})}, **given)
        self.assertEqual(status, 0, said)
        self.assertRegex(said, rf"\Akoine: running the stock \w+: .*{reason}.*\n\Z")
        return output

    def test_all_arguments_are_the_interpreters_and_any_bytes_arrive(self) -> None:
        code = "import os, sys; print(list(map(os.fsencode, sys.argv[1:])), os.environb[b'ODD']); sys.exit(5)"
        done = self.koine("python", "-c", code, "--help", "--", b"a\xff", env={"KOINE_VERBOSE": "1", "ODD": "\udcfe"})
        self.assertEqual(done, (5, "[b'--help', b'--', b'a\\xff'] b'\\xfe'\n", WARM))
        for words in ["node", "-e", "console.log(1)"], ["ruby", "-e", "puts 1"]:
            self.assertEqual(self.koine(*words, env={"KOINE_VERBOSE": "1"}), (0, "1\n", WARM))

    def test_the_stock_interpreter_runs_where_a_job_could_differ(self) -> None:
        one = ["python", "-c", "print(1)"]
        with open(self.folder / self.save("piped", "text")) as piped:
            outputs = [
                self.stock_because("no daemon", *one, env={"XDG_RUNTIME_DIR": str(self.folder)}),
                self.stock_because("no Unix socket", *one, env={"KOINE_ADDRESS": "tls:127.0.0.1:1"}),
                self.stock_because("too old", "--connect", self.old_daemon(), *one),
                self.stock_because("0 is closed", *one, preexec_fn=lambda: os.close(0)),
                self.stock_because("is open", *one, f"/dev/fd/{piped.fileno()}", pass_fds=[piped.fileno()]),
                self.stock_because("-S", "python", "-S", *one[1:]),
                self.stock_because("ruby", "ruby", "-e", "puts 1", env={"KOINE_TEMPLATE": "warm"}),
            ]
        self.assertEqual(outputs, ["1\n"] * len(outputs))

    def test_the_stock_python_is_the_active_environments(self) -> None:
        (self.folder / "bin").mkdir()
        (self.folder / self.save("bin/python", '#!/bin/sh\necho active "$@"')).chmod(0o755)
        variables = {"VIRTUAL_ENV": str(self.folder), "XDG_RUNTIME_DIR": str(self.folder)}
        self.assertEqual(self.koine("python", "-V", env=variables), (0, "active -V\n", ""))

    def test_an_unknown_or_broken_template_is_an_error(self) -> None:
        for name, cause in ("absent", "absent"), ("broken", "no_such_library"):
            status, output, said = self.koine("python", "-c", "print(1)", env={"KOINE_TEMPLATE": name})
            self.assertEqual((status, output), (1, ""))
            self.assertIn(cause, said)

    def test_signals_reach_the_job_and_its_death_is_the_commands(self) -> None:
        handled = "import signal, sys\nsignal.signal(signal.SIGUSR1, lambda *_: sys.exit(6))\n"
        for number, expected in (signal.SIGUSR1, 6), (signal.SIGTERM, -15), (signal.SIGHUP, -1), (signal.SIGKILL, -9):
            command, pid = self.start("python", "-c", handled + WAIT)
            command.send_signal(number)
            self.assertEqual(command.wait(PATIENCE), expected)
            eventually(lambda pid=pid: not is_alive(pid))

    def test_the_job_is_suspended_and_resumed_with_the_command(self) -> None:
        command, pid = self.start("python", "-c", WAIT, process_group=0)
        command.send_signal(signal.SIGTSTP)
        eventually(lambda: is_stopped(pid) and is_stopped(command.pid), "both to stop")
        command.send_signal(signal.SIGCONT)
        eventually(lambda: not is_stopped(pid), "the job to go on")

    @contextlib.contextmanager
    def on_terminal(self, *words: str) -> Iterator[tuple[subprocess.Popen[str], int]]:
        keyboard, terminal = os.openpty()
        self.addCleanup(os.close, keyboard)
        options = self.options(env={"KOINE_VERBOSE": "1"}, stdin=terminal, stdout=terminal, stderr=terminal)
        options |= {"start_new_session": True, "preexec_fn": lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0)}
        with subprocess.Popen([KOINE, *words], **options) as command:
            os.close(terminal)
            try:
                yield command, keyboard
            finally:
                command.kill()

    def await_text(self, keyboard: int, text: str) -> None:
        shown = b""
        while text.encode() not in shown:
            self.assertTrue(select.select([keyboard], [], [], PATIENCE)[0], f"{text!r} is not in {shown!r}")
            shown += os.read(keyboard, 1)

    def test_a_terminal_is_the_jobs_and_its_keys_reach_the_jobs_children(self) -> None:
        code = """import os, signal, subprocess, sys, time
signal.signal(signal.SIGWINCH, lambda *_: os.write(1, b'columns %d' % os.get_terminal_size().columns))
print('hello', input('name? '), sys.stdout.isatty())
child = subprocess.Popen(['sleep', '600'])
try:
    print('sleeping')
    while True: time.sleep(0.01)
finally:
    print('child', child.wait())
"""
        with self.on_terminal("python", self.save("ask.py", code)) as (command, keyboard):
            self.await_text(keyboard, "name? ")
            os.write(keyboard, b"you\n")
            self.await_text(keyboard, "hello you True")
            self.await_text(keyboard, "sleeping")
            termios.tcsetwinsize(keyboard, (24, 123))
            self.await_text(keyboard, "columns 123")
            os.write(keyboard, b"\x03")
            for text in "child -2", "KeyboardInterrupt", WARM.strip():
                self.await_text(keyboard, text)
            self.assertEqual(command.wait(PATIENCE), -signal.SIGINT)


class NamedWorkspaces(CommandCase):
    def test_one_is_opened_listed_interrupted_and_closed(self) -> None:
        flags = ["--template=warm", "--cwd=..", "--env=A=1", "--limit=open_files=99", "--idle=600", "--json"]
        pid = json.loads(self.koine("workspace", "open", "lab", *flags, "--", "-x")[1])["pid"]
        code = "import os, resource as r; [os.getcwd(), os.getenv('A'), koine.args[0], r.getrlimit(r.RLIMIT_NOFILE)[0]]"
        self.assertEqual(
            json.loads(self.koine("eval", "-wlab", "-lpy", code)[1]), [str(self.folder.parent), "1", "-x", 99]
        )
        self.assertRegex(
            self.koine("workspace", "list")[1], rf"\Aname +busy .*\nlab +false +0 +0 +warm +{pid} +\d+\n\Z"
        )
        self.assertEqual(self.koine("workspace", "open", "lab")[0], 1)

        spin = "print(os.getpid(), flush=True)\nwhile True: pass"
        command, _ = self.start("eval", "-wlab", "-lpy", spin, stderr=subprocess.DEVNULL)
        self.assertEqual(self.koine("workspace", "cancel", "lab"), (0, "", ""))
        self.assertEqual(command.wait(PATIENCE), 1)

        self.assertEqual(self.koine("eval", "-wlab", "-lpy", "os._exit(0)")[0], 1)
        self.assertIn("workspace has ended", self.koine("eval", "-wlab", "-lpy", "1")[2])
        self.assertEqual(self.koine("workspace", "close", "lab"), (0, "", ""))
        self.assertEqual(self.koine("workspace", "close", "lab"), (1, "", "koine: there is no workspace 'lab'\n"))

    def test_wrong_usage_is_named(self) -> None:
        mistakes = {"none of": ["make"], "needs a name": ["open"], "too many": ["list", "a"]}
        for said, words in (mistakes | {"only for": ["close", "a", "--here"]}).items():
            self.assertIn(said, self.koine("workspace", *words)[2])


class PassedDescriptors(DaemonCase):
    def send(self, count: int, method: str, **params: Any) -> int:
        """Sends a request with that many copies of a pipe's write end, and gives the read end."""
        reader, writer = os.pipe()
        self.addCleanup(os.close, reader)
        message = json.dumps({"jsonrpc": "2.0", "id": 0, "method": method, "params": params}).encode() + b"\n"
        sent = socket.send_fds(self.client.socket, [message[:9]], [writer] * count)
        os.close(writer)
        self.client.socket.sendall(message[sent:])
        return reader

    def assert_closed(self, reader: int) -> None:
        self.assertTrue(select.select([reader], [], [], PATIENCE)[0], "the daemon keeps the descriptor")
        self.assertEqual(os.read(reader, 1), b"")

    def test_they_go_with_their_own_request(self) -> None:
        for _ in range(50):
            self.client.ask("evaluate", language="js", code="1")
        self.client.send("ping")
        reader = self.send(3, "workspace.open", streams=True)
        name = self.client.result(0)["workspace"]
        self.client.ask("evaluate", workspace=name, language="js", code="console.log('mine')")
        self.assertEqual(os.read(reader, 99), b"mine\n")
        self.client.ask("workspace.close", workspace=name)
        self.assert_closed(reader)

    def test_unused_ones_are_closed(self) -> None:
        self.assert_closed(self.send(3, "ping"))
        self.assertEqual(self.client.result(0), "pong")
        self.assertIn("descriptors", self.client.refusal("workspace.open", streams=True).message)
        for count in 2, 20:
            self.assert_closed(self.send(count, "workspace.open", streams=True))
            with self.assertRaisesRegex(RpcError, "descriptors"):
                self.client.result(0)
