"""The process of an isolated workspace: what it starts with, its signals, its limits and its descendants."""

import errno
import os
import signal
import subprocess
from pathlib import Path

from support import ENDED, Daemon, DaemonCase, RpcError, Workspace, children_of, eventually, is_alive

MEBIBYTE = 2**20
#: Gives the id of a process in a session of its own, whose parent has gone.
RUNAWAY = "import subprocess; int(subprocess.check_output('setsid sleep 600 >/dev/null & echo $!', shell=True))"


class ProcessCase(DaemonCase):
    def assert_ended(self, error: RpcError, reason: str, **more: int) -> None:
        self.assertEqual(error.code, ENDED, error)
        self.assertEqual({key: error.data.get(key) for key in ["reason", *more]}, {"reason": reason, **more}, error)

    def assert_gone(self, *pids: int) -> None:
        eventually(lambda: not any(map(is_alive, pids)), f"the processes {pids} to end")


class Surroundings(ProcessCase):
    variables = {"KOINE_TOKEN": "a-secret-of-the-daemon", "CREDENTIALS_DIRECTORY": "/run/secrets", "KEPT": "yes"}

    def test_it_has_what_the_daemon_started_with_and_no_secret(self) -> None:
        meddling = "import os; os.environ['KEPT'] = 'no'; os.chdir('/')"
        self.client.ask("evaluate", language="python", code=meddling)
        workspace = self.client.open()
        folder, variables = workspace.evaluate("python", "import os; [os.getcwd(), dict(os.environ)]")
        self.assertEqual(folder, str(self.daemon.folder))
        self.assertEqual([variables.get(name) for name in self.variables], [None, None, "yes"])
        self.assertNotIn(b"a-secret", Path(f"/proc/{workspace.pid}/environ").read_bytes())

    def test_its_programs_get_its_folder_environment_and_umask_and_nothing_else(self) -> None:
        self.daemon.file("inner/note", "")
        workspace = self.client.open(cwd="inner", env={"KEPT": None, "NEW": "a=b"}, umask=0o027)
        command = "ls; echo ${KEPT-gone} $NEW; umask; cat; ls /proc/self/fd | xargs"
        self.assertEqual(workspace.evaluate("ruby", f"`{command}`"), "note\ngone a=b\n0027\n0 1 2 3\n")
        alone = self.client.open(env={"ONLY": "this"}, replace_env=True)
        self.assertEqual(alone.evaluate("ruby", "`/usr/bin/env`"), "ONLY=this\n")

    def test_signals_end_it_as_any_process(self) -> None:
        for number in signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGALRM, signal.SIGKILL:
            with self.subTest(number.name):
                code = f"import os, time; os.kill(os.getpid(), {number}); time.sleep(600)"
                self.assert_ended(self.client.open().failure("python", code), "signal", signal=number)
        self.assert_ended(
            self.client.open().failure("python", "import os; os.abort()"), "signal", signal=signal.SIGABRT
        )

    def test_a_crash_is_its_own_signal_on_any_thread(self) -> None:
        start = "import ctypes, threading, time; "
        for crash in (
            "ctypes.string_at(0)",
            "threading.Thread(target=ctypes.string_at, args=[0]).start(); time.sleep(600)",
        ):
            error = self.client.open().failure("python", start + crash)
            self.assert_ended(error, "signal", signal=signal.SIGSEGV)
            self.assertNotIn("[BUG]", error.message + self.daemon.log())

    def test_a_script_or_its_runtime_can_report_a_crash(self) -> None:
        python = "import ctypes, faulthandler; faulthandler.enable(2); ctypes.string_at(0)"
        ruby = "Process.kill(:SEGV, $$); sleep"
        for language, code, report in ("python", python, "in string_at"), ("ruby", ruby, "[BUG] Segmentation fault"):
            workspace = self.client.open()
            workspace.evaluate("python", "import os; os.dup2(os.open('report', os.O_CREAT | os.O_WRONLY), 2)")
            self.assert_ended(workspace.failure(language, code), "signal", signal=signal.SIGSEGV)
            self.assertIn(report, (self.daemon.folder / "report").read_text(errors="replace"))

    def test_a_script_can_handle_a_signal(self) -> None:
        code = "new Promise((done) => { process.on('SIGTERM', done); process.kill(process.pid) })"
        self.assertEqual(self.client.open().evaluate("js", f"await {code}"), "SIGTERM")

    def test_it_survives_a_stack_overflow_although_a_library_wants_the_faults(self) -> None:
        workspace = self.client.open()
        workspace.evaluate("python", "import faulthandler; faulthandler.enable(2)")
        deep = "nested = []; 1_000_000.times { nested = [nested] }; nested.hash"
        self.assertEqual(workspace.failure("ruby", deep).data["type"], "SystemStackError")

    def test_exec_is_real(self) -> None:
        error = self.client.open().failure("python", "import os; os.execv('/bin/sh', ['sh', '-c', 'exit 9'])")
        self.assert_ended(error, "exit", status=9)


class Descendants(ProcessCase):
    config = 'engines = "python"'

    def test_they_go_with_a_workspace_that_is_closed_or_dies(self) -> None:
        closed, exited, orphaned = workspaces = [self.client.open() for _ in range(3)]
        runaways = [workspace.evaluate("python", RUNAWAY) for workspace in workspaces[:2]]
        child = orphaned.evaluate("python", "import subprocess; subprocess.Popen(['sleep', '600']).pid")
        closed.ask("workspace.close")
        self.assert_ended(exited.failure("python", "import os; os._exit(3)"), "exit", status=3)
        os.kill(orphaned.evaluate("python", "import os; os.getppid()"), signal.SIGKILL)
        self.assert_gone(*runaways, child, *(workspace.pid for workspace in workspaces))

    def test_those_that_keep_forking_go_too(self) -> None:
        # Each lives only to start the next in a new session. They hold the pipe, and give up by themselves in the end.
        hopper = "import os, time\nend = time.time() + 90\nwhile time.time() < end and os.fork() == 0: os.setsid()"
        pipe = self.daemon.folder / "pipe"
        os.mkfifo(pipe)
        workspace = self.client.open()
        code = f"""
import subprocess, sys
with open('pipe', 'w') as pipe: subprocess.run([sys.executable, '-S', '-c', {hopper!r}], stdout=pipe)
"""
        with subprocess.Popen(["cat", pipe]) as reader:
            workspace.evaluate("python", code)
            workspace.ask("workspace.close")
            self.assertEqual(reader.wait(60), 0)

    def test_a_finished_job_leaves_them_and_nothing_outlives_the_daemon(self) -> None:
        for ending in signal.SIGKILL, signal.SIGTERM:
            daemon = Daemon(self.config)
            self.addCleanup(daemon.close)
            daemon.start()
            assert daemon.process is not None
            client = self.connect(daemon)
            finished, running = client.open(), client.open(workspace="running")
            spared, runaway = finished.evaluate("python", RUNAWAY), running.evaluate("python", RUNAWAY)
            self.assertEqual(finished.ask("workspace.finish"), {"status": 0})
            self.assertTrue(is_alive(spared))
            family = children_of(daemon.process.pid)
            for member in family:
                family += children_of(member)
            self.assertLessEqual({spared, runaway, running.pid}, set(family))
            daemon.process.send_signal(ending)
            self.assert_gone(*family)

    def test_what_the_daemon_ignored_or_blocked_does_not_reach_them(self) -> None:
        def deafen() -> None:
            signal.signal(signal.SIGQUIT, signal.SIG_IGN)
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2])

        daemon = Daemon(self.config)
        self.addCleanup(daemon.close)
        daemon.start(preexec_fn=deafen)
        client = self.connect(daemon)
        for number in signal.SIGQUIT, signal.SIGUSR2:
            code = f"import os; os.kill(os.getpid(), {number})"
            self.assert_ended(client.open().failure("python", code), "signal", signal=number)


class Limits(ProcessCase):
    def limited(self, **limits: int) -> Workspace:
        workspace = self.client.open(limits=limits)
        workspace.evaluate("python", "import os, subprocess, sys, threading, time")
        return workspace

    def test_memory_counts_what_it_takes_and_not_the_templates(self) -> None:
        workspace = self.limited(memory_bytes=40 * MEBIBYTE)
        self.assertEqual(workspace.evaluate("js", "Buffer.alloc(2 ** 23, 1).length"), 2**23)
        workspace.evaluate("python", "for _ in range(20): subprocess.run(['true'])")
        self.assert_ended(workspace.failure("python", "kept = b'x' * 2**26; time.sleep(600)"), "memory")

    def test_memory_counts_descendants_together(self) -> None:
        hog = "import time; kept = b'x' * 2**25; time.sleep(600)"
        for start in f"subprocess.Popen([sys.executable, '-c', {hog!r}])", f"os.fork() or exec({hog!r})":
            workspace = self.limited(memory_bytes=80 * MEBIBYTE)
            self.assert_ended(workspace.failure("python", f"for _ in range(3): {start}\ntime.sleep(600)"), "memory")

    def test_processor_time_counts_children_that_have_ended(self) -> None:
        code = "while True: subprocess.run([sys.executable, '-S', '-c', 'sum(range(10**6))'])"
        self.assert_ended(self.limited(cpu_seconds=1).failure("python", code), "cpu")

    def test_a_fork_past_the_limit_fails_and_threads_are_free(self) -> None:
        workspace = self.limited(processes=4)
        code = """
for _ in range(10): threading.Thread(target=time.sleep, args=[600], daemon=True).start()
children = []
try:
    while len(children) < 10: children.append(subprocess.Popen(['sleep', '600']))
except OSError as error:
    cause = error.errno
[len(children), cause]
"""
        self.assertEqual(workspace.evaluate("python", code), [3, errno.EAGAIN])
        workspace.evaluate("python", "for child in children: child.terminate(); child.wait()")
        run = "require('child_process').spawnSync('sh', ['-c', {!r}]).status"
        self.assertEqual(workspace.evaluate("js", run.format("for n in 1 2 3 4 5 6; do true | true; done")), 0)
        self.assertNotEqual(workspace.evaluate("js", run.format("sleep 0.1 | sleep 0.1 | sleep 0.1 | sleep 0.1")), 0)
        self.assertEqual(workspace.failure("ruby", "loop {}", timeout_ms=50).code, -32001)
        self.assert_ended(workspace.failure("python", "os.abort()"), "signal", signal=signal.SIGABRT)

    def test_open_files(self) -> None:
        workspace = self.limited(open_files=64)
        error = workspace.failure("python", "kept = []\nwhile True: kept.append(os.open('/', os.O_RDONLY))")
        self.assertIn(os.strerror(errno.EMFILE), error.message)
        self.assertEqual(workspace.evaluate("python", "max(kept)"), 63)
        self.assertEqual(self.client.open(limits={"open_files": 1}).evaluate("python", "1 + 1"), 2)
