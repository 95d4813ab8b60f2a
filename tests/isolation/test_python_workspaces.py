"""Python and PHP in templates, and in the workspaces that have a process to themselves."""

import signal
import subprocess
import unittest
from typing import Any

from support import ENDED, KOINE, PROGRAMS, DaemonCase

HAS_PHP = (PROGRAMS.parent / "lib/koine/engines/php/engine.so").exists()

OWN_PROCESS = """
import os, signal, subprocess, sys, time, types
print(type(sys.modules["__main__"]) is types.ModuleType, vars(sys.modules["__main__"]) is globals())
signal.signal(signal.SIGALRM, lambda *heard: 1 / 0)
try:
    signal.setitimer(signal.ITIMER_REAL, 0.01)
    time.sleep(100)
except ZeroDivisionError:
    print("alarm")
child = koine.eval("ruby", "spawn('exit 3')")
print(os.wait() == (child, 3 << 8), sys.stdin.read())
os.execv("/bin/sh", ["sh", "-c", "echo replaced; exit 5"])
"""


class Python(DaemonCase):
    config = """
        [template.warm]
        engines = ["python"]
        python = {paths = ["lib"], preload = ["seeded"]}
        [template.threaded]
        engines = ["python"]
        python = {paths = ["lib"], preload = ["threaded"]}
        [template.edited]
        engines = ["python"]
        python = {paths = ["edited"], preload = ["version"]}
    """
    variables = {"PYTHONDONTWRITEBYTECODE": ""}
    files = {
        "lib/seeded.py": "import logging, numpy, random, tempfile\n"
        "random.seed(1), numpy.random.seed(1), tempfile.gettempdir(), logging.basicConfig(format='%(message)s')\n"
        "log = open(__file__ + '.log', 'a')\nlog.write('loaded ')\n",
        "lib/threaded.py": "import threading, time\n"
        "threading.Thread(target=time.sleep, args=[99], name='poller').start()",
    }

    def test_its_environment_adds_folders_and_warning_filters(self) -> None:
        folder = self.daemon.file("added/newcomer.py", "VALUE = 7\n").parent
        workspace = self.client.open(env={"PYTHONPATH": str(folder), "PYTHONWARNINGS": "error::UserWarning"})
        self.assertEqual(workspace.evaluate("py", "import newcomer; newcomer.VALUE"), 7)
        code = "import warnings\ntry: warnings.warn('w'); raised = False\nexcept UserWarning: raised = True\nraised"
        self.assertTrue(workspace.evaluate("py", code))
        self.assertFalse(self.client.open().evaluate("py", code))

    def test_a_folder_of_its_environment_may_customise_the_site(self) -> None:
        folder = self.daemon.file("customised/sitecustomize.py", "import sys; sys.customised = 7\n").parent
        workspace = self.client.open(env={"PYTHONPATH": str(folder)})
        self.assertEqual(workspace.evaluate("py", "import sys; sys.customised"), 7)

    def test_a_stopped_thread_ends_in_silence_and_a_failed_one_does_not(self) -> None:
        workspace = self.client.open()
        code = """
import contextlib, io, threading
def report_of(error):
    def fail(): raise error
    with contextlib.redirect_stderr(io.StringIO()) as report:
        thread = threading.Thread(target=fail); thread.start(); thread.join()
    return report.getvalue()
[report_of(koine.Stopped()), "ValueError" in report_of(ValueError())]"""
        self.assertEqual(workspace.evaluate("py", code), ["", True])

    def test_children_share_no_random_numbers(self) -> None:
        code = "import numpy, random; [random.random(), numpy.random.random()]"
        numbers = [number for _ in range(2) for number in self.client.open(template="warm").evaluate("py", code)]
        self.assertEqual(len(set(numbers)), 4)

    def test_a_child_forgets_the_templates_surroundings(self) -> None:
        folder = str(self.daemon.folder)
        workspace = self.client.open(template="warm", env={"TMPDIR": folder, "TZ": "XYZ-3"}, args=["a"])
        code = "import os, sys, tempfile, time; [os.getpid(), tempfile.gettempdir(), time.tzname[0], sys.argv]"
        self.assertEqual(workspace.evaluate("py", code), [workspace.pid, folder, "XYZ", ["", "a"]])

    def test_a_preloaded_librarys_streams_and_files_work(self) -> None:
        workspace = self.client.open(template="warm")
        code = "import logging, seeded; logging.error('heard'); seeded.log.write('child')"
        self.assertEqual(workspace.evaluate("py", code, output="capture")["stderr"], "heard\n")
        workspace.ask("workspace.finish")
        self.assertEqual((self.daemon.folder / "lib/seeded.py.log").read_text(), "loaded child")

    def test_threads_that_a_fork_would_lose_are_named(self) -> None:
        self.assertIn("poller", self.client.refusal("workspace.open", template="threaded").message)

    def test_an_edit_within_a_second_is_seen(self) -> None:
        for number in 1, 2:
            self.daemon.file("edited/version.py", f"NUMBER = {number}")
            self.assertEqual(
                self.client.open(template="edited").evaluate("py", "import version; version.NUMBER"), number
            )

    def test_a_job_has_the_process_to_itself(self) -> None:
        script = self.daemon.file("own.py", OWN_PROCESS)
        for where in ["--private"], ["--here", "--connect", self.daemon.address]:
            done = subprocess.run([KOINE, "run", *where, script], input="piped", capture_output=True, text=True)
            self.assertEqual(
                (done.stdout, done.returncode), ("True True\nalarm\nTrue piped\nreplaced\n", 5), done.stderr
            )

    def test_an_exit_ends_its_request_and_a_signal_the_process(self) -> None:
        workspace = self.client.open()
        self.assertEqual(workspace.failure("py", "import os, sys; sys.exit(2)").code, -32003)
        self.assertEqual(workspace.failure("py", "os.kill(os.getpid(), 2)").data["type"], "KeyboardInterrupt")
        ended = workspace.failure("py", "os.kill(os.getpid(), 15)")
        self.assertEqual((ended.code, ended.data["signal"]), (ENDED, signal.SIGTERM))

    def test_handlers_work_after_a_stop_has_reached_a_thread(self) -> None:
        workspace = self.client.open()
        code = "import signal, threading, time; t = threading.Thread(target=time.sleep, args=[99]); t.start(); t.join()"
        self.assertEqual(workspace.failure("py", code, timeout_ms=100).code, -32001)
        code = "t.join(); heard = []; signal.signal(10, lambda *_: heard.append(1)); signal.raise_signal(10); heard"
        self.assertEqual(workspace.evaluate("py", code), [1])

    def test_finishing_ends_it_as_the_interpreter_does(self) -> None:
        workspace = self.client.open()
        workspace.evaluate(
            "py",
            "import atexit, threading\n"
            "class Loud:\n def __del__(self): print('finalized')\n"
            "kept = Loud(); atexit.register(print, 'hook')\n"
            "threading.Thread(target=lambda: (threading.main_thread().join(), print('thread'))).start()",
        )
        finished = workspace.ask("workspace.finish", output="capture")
        self.assertEqual(finished["stdout"], "thread\nhook\nfinalized\n")

    def test_another_processs_python_is_foreign(self) -> None:
        workspace = self.client.open()
        workspace.evaluate("py", "def fail(): raise KeyError('far')\nshared.fail = fail")
        code = "try: shared.fail()\nexcept koine.ForeignError as e: seen = [e.language, e.type]\nseen"
        self.assertEqual(self.client.ask("evaluate", language="py", code=code), ["python", "KeyError"])
        workspace.failure("py", "import os; os._exit(9)")
        self.assertEqual(self.client.ask("evaluate", language="py", code=code), ["koine", "WorkspaceEnded"])
        ended = self.client.refusal("evaluate", language="py", code="shared.fail()")
        self.assertEqual((ended.code, ended.data["reason"], ended.data["status"]), (ENDED, "exit", 9))


@unittest.skipUnless(HAS_PHP, "the PHP engine is not built")
class Php(DaemonCase):
    config = '[template.warm]\nengines = ["php", "python"]\nphp = {paths = ["lib"], preload = ["shop.php"]}\n'
    files = {
        "lib/shop.php": "<?php mt_srand(1); lcg_value(); sys_get_temp_dir(); define('LOADER', getmypid());\n"
        "function price() { return koine()->eval('python', '6 * 7'); }"
    }

    def test_a_preloaded_file_is_each_childs_own(self) -> None:
        code = """[LOADER, price(), $_ENV['TMPDIR'], $_SERVER['TMPDIR'], sys_get_temp_dir(), getmypid(),
                   mt_rand(), lcg_value()]"""
        answers: list[Any] = []
        for folder in "/a", "/b":
            workspace = self.client.open(template="warm", env={"TMPDIR": folder})
            answers.append(workspace.evaluate("php", code))
            self.assertEqual(answers[-1][1:6], [42, folder, folder, folder, workspace.pid])
        self.assertEqual([a == b for a, b in zip(*answers, strict=True)], [True] * 2 + [False] * 6)
        self.daemon.file("lib/shop.php", self.files["lib/shop.php"] + "const EDITED = 1;")
        self.assertEqual(self.client.open(template="warm").evaluate("php", "EDITED"), 1)

    def test_signals_are_real(self) -> None:
        workspace = self.client.open()
        code = """pcntl_async_signals(true); pcntl_signal(SIGALRM, function () use (&$heard) { $heard = true; });
                  $id = getmypid(); $sender = popen("while kill -ALRM $id; do sleep 0.05; done 2>/dev/null", 'r');
                  sleep(1000) > 0 && $heard"""
        self.assertIs(workspace.evaluate("php", code), True)
        self.assertEqual(workspace.failure("php", "posix_kill(getmypid(), SIGTERM)").data["signal"], signal.SIGTERM)

    def test_another_processs_php_is_foreign(self) -> None:
        workspace = self.client.open()
        workspace.evaluate("php", "shared()->fail = function () { throw new LogicException('far'); };")
        code = "try { (shared()->fail)(); } catch (Koine\\ForeignError $e) { return [$e->language, $e->type]; }"
        self.assertEqual(self.client.ask("evaluate", language="php", code=code), ["php", "LogicException"])
        workspace.failure("php", "pcntl_exec('/bin/sh', ['-c', 'exit 9'])")
        ended = self.client.refusal("evaluate", language="php", code="(shared()->fail)()")
        self.assertEqual((ended.code, ended.data["status"]), (ENDED, 9))
