"""`koine python` against the stock interpreter: the same command must give the same output and status."""

import importlib.util
import os
import pty
import re
import signal
import subprocess
import sys
import tempfile
import unittest
import zipfile
from collections.abc import Callable, Mapping
from pathlib import Path
from textwrap import dedent
from typing import Any, ClassVar, NamedTuple

from support import KOINE, PATIENCE, DaemonCase

RAN = re.compile(rb"koine: ran in the template \w+\r?\n\Z")
VARYING = re.compile(rb"0x[0-9a-f]+|\d+\.\d+s\b")
HAS_PYTEST = importlib.util.find_spec("pytest") is not None
CALC = ("calc/__init__.py", "calc/late.py", "calc/parts/__init__.py", "calc/parts/early.py", "calc/parts/late.py")

FACTS = """
import locale, os, signal, site, sys, sysconfig, threading, warnings
print([name for name in globals() if name.startswith("__")], __name__, __package__, type(__loader__), __builtins__)
print(globals().get("__file__"), __spec__ and __spec__.origin, sys.modules["__main__"].__dict__ is globals())
print(sys.argv, sys.orig_argv, sys.path, sys.flags, sys.warnoptions, sys._xoptions, sys.dont_write_bytecode)
print(sys.executable, sys.prefix, sys.base_prefix, sysconfig.get_path("purelib"), site.ENABLE_USER_SITE)
for stream in sys.stdin, sys.stdout, sys.stderr:
    print(stream, type(stream.buffer), stream.errors, stream.line_buffering, stream.write_through)
print(locale.setlocale(locale.LC_ALL), locale.getpreferredencoding(), open(os.devnull).encoding, warnings.filters)
print([signal.getsignal(number) for number in range(1, 32)], signal.pthread_sigmask(signal.SIG_BLOCK, []))
print(sorted(os.environ.items()), os.getcwd(), type(sys), sys.getrecursionlimit(), "koine" in dir(__builtins__))
print([thread.name for thread in threading.enumerate()], threading.main_thread().native_id == os.getpid())
"""


class Outcome(NamedTuple):
    status: int
    out: bytes
    err: bytes


type Driver = Callable[[subprocess.Popen[bytes]], object]


class Differential(DaemonCase):
    config = """
        [template.warm.python]
        paths = ["lib"]
        preload = ["noisy", "asyncio", "unittest", "tempfile"]
        [template.app]
        engines = ["python"]
        python = {paths = ["app"], preload = ["calc.parts.early", "holder"]}
    """
    files = {
        "lib/noisy.py": "import logging, os\nLOADER = os.getpid()\nlogging.basicConfig(format='%(message)s')\n",
        "lib/noisy-1.2.dist-info/METADATA": "Name: noisy\nVersion: 1.2\n",
        "app/holder.py": "from calc import WHOSE",
        **{f"app/{name}": "WHOSE = 'template'" for name in CALC},
    }
    stock: ClassVar[str]

    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        command = [str(KOINE), "python", "-c", "import sys; print(sys.executable)"]
        cls.stock = subprocess.check_output(command, env=cls.environment({"KOINE_VERBOSE": ""}), text=True).strip()

    @classmethod
    def environment(cls, variables: Mapping[str, str]) -> dict[str, str]:
        own = {"KOINE_ADDRESS": cls.daemon.address, "KOINE_VERBOSE": "1", "HOME": str(cls.daemon.folder)}
        return {"PATH": os.environ["PATH"], "LANG": "C.UTF-8", **own, **variables}

    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory())).resolve()

    def file(self, name: str, text: str) -> str:
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(dedent(text))
        return name

    def perform(
        self,
        *command: str,
        env: Mapping[str, str] = {},
        given: bytes = b"",
        drive: Driver | None = None,
        **streams: Any,
    ) -> Outcome:
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE) | streams
        with subprocess.Popen(command, cwd=self.folder, env=self.environment(env), **streams) as process:
            if drive:
                drive(process)
            out, err = process.communicate(given, timeout=PATIENCE)
        return Outcome(process.returncode, VARYING.sub(b"N", out or b""), VARYING.sub(b"N", err or b""))

    def in_template(self, *words: str, **options: Any) -> Outcome:
        status, out, err = self.perform(str(KOINE), "python", *words, **options)
        self.assertTrue(RAN.search(out + err), (out, err))
        return Outcome(status, RAN.sub(b"", out), RAN.sub(b"", err))

    def same(self, *words: str, status: int = 0, **options: Any) -> Outcome:
        active = options.get("env", {}).get("VIRTUAL_ENV")
        theirs = self.perform(f"{active}/bin/python" if active else self.stock, *words, **options)
        ours = self.in_template(*words, **options)
        for own, stock in zip(ours[1:], theirs[1:], strict=True):
            self.assertMultiLineEqual(own.decode(errors="replace"), stock.decode(errors="replace"), words)
        self.assertEqual(ours, theirs, words)
        self.assertEqual(ours.status, status, ours)
        return ours

    def same_script(self, code: str, **options: Any) -> Outcome:
        """With both streams in one pipe, so that buffering shows."""
        return self.same(self.file("main.py", code), stderr=subprocess.STDOUT, **options)

    def declines(self, reason: str, *words: str, **options: Any) -> Outcome:
        outcome = self.perform(str(KOINE), "python", *words, **options)
        self.assertIn(reason, outcome.err.decode().partition("\n")[0])
        self.assertIsNone(RAN.search(outcome.err))
        return outcome

    def test_each_way_to_name_a_program(self) -> None:
        self.file("tool/__main__.py", FACTS)
        (self.folder / "link.py").symlink_to("tool/__main__.py")
        with zipfile.ZipFile(self.folder / "tool.zip", "w") as archive:
            archive.writestr("__main__.py", FACTS)
        for words in (
            ["./link.py", "-x", "\udcff"],
            ["tool"],
            ["tool.zip"],
            ["-mtool", "-c"],
            ["-c", FACTS],
            ["-", "a"],
            [],
        ):
            self.same(*words, given=FACTS.encode())

    def test_flags_and_variables(self) -> None:
        main = self.file("main.py", FACTS)
        self.same("-uBP", "-Werror", "-W", "ignore::UserWarning", "-bb", "-Xutf8", "--", main)
        self.same("-I", main, env={"PYTHONPATH": "ignored", "PYTHONDEVMODE": "1"})
        self.same(main, env={"PYTHONPATH": "a::b", "PYTHONUNBUFFERED": "1", "PYTHONWARNINGS": "once,bad"})
        self.same(main, env={"PYTHONIOENCODING": "latin1:replace", "PYTHONNOUSERSITE": "1", "LANG": "C"})
        self.same(main, env={"LC_ALL": "C", "PYTHONSAFEPATH": "1", "PYTHONINTMAXSTRDIGITS": "700"})

    def test_failures(self) -> None:
        self.same_script("import traceback\nprint('a')\ntraceback.print_stack()\ndef f(): 1 / 0\nf()", status=1)
        self.same_script("def f(): f()\nf()", status=1)
        self.same_script("x = (1,\n", status=1)
        self.same_script("import sys\nsys.excepthook = lambda *parts: [][0]\nshared", status=1)
        self.same_script("import sys\nsys.excepthook = lambda *parts: sys.exit(7)\n1 / 0", status=7)
        self.same("-c", "  print('a')\n  import json; json.loads('{')", stderr=subprocess.STDOUT, status=1)
        self.same("-c", "1 +", status=1)
        self.same("-m", "absent", status=1)
        self.same(self.file("colorsys.py", "import colorsys\ncolorsys.rgb_to_hls"), status=1)

    def test_statuses(self) -> None:
        for code, status in [("sys.exit('why')", 1), ("sys.exit(259)", 3), ("print(1); os._exit(4)", 4)]:
            self.same_script(f"import os, sys\n{code}", status=status)
        self.same_script("import os\nos.execv('/bin/sh', ['sh', '-c', 'echo replaced; exit 5'])", status=5)
        self.same_script("import os\nos.kill(os.getpid(), 15)", status=-signal.SIGTERM)
        self.same_script(
            "import atexit\natexit.register(print, 'hook')\nraise KeyboardInterrupt", status=-signal.SIGINT
        )

    def test_the_ending(self) -> None:
        code = """
            import atexit, sys, threading, time
            class Loud:
                def __del__(self): print("finalized")
            def work():
                while threading.main_thread().is_alive(): time.sleep(0.001)
                print("thread", file=sys.stderr)
                raise ValueError
            kept = Loud()
            atexit.register(lambda: print("hook", "__file__" in globals()))
            threading.Thread(target=work).start()
            threading.Thread(target=time.sleep, args=[100], daemon=True).start()
            """
        self.same_script(code)
        self.same_script(dedent(code) + "sys.exit(2)", status=2)

    def test_processes_and_asyncio(self) -> None:
        self.same_script("""
            import asyncio, atexit, multiprocessing, os, signal
            def square(n): return n * n
            async def main():
                heard = asyncio.Event()
                asyncio.get_running_loop().add_signal_handler(signal.SIGUSR1, heard.set)
                await (await asyncio.create_subprocess_shell(f"kill -USR1 {os.getpid()}")).wait()
                return await heard.wait()
            if __name__ == "__main__":
                atexit.register(print, "hook")
                if not os.fork(): raise SystemExit(3)
                print(os.wait()[1], asyncio.run(main()))
                with multiprocessing.Pool(1) as pool: print(pool.map(square, [2, 3]))
            """)

    def test_signals_from_outside(self) -> None:
        def interrupt(process: Any) -> None:
            process.stdout.readline()
            process.send_signal(signal.SIGINT)

        code = "import time\ntry: print(flush=True); time.sleep(100)\nexcept KeyboardInterrupt: print('heard')"
        self.assertEqual(self.same_script(code, drive=interrupt).out, b"heard\n")
        self.same_script("import signal, time\nsignal.setitimer(0, 0.01)\ntime.sleep(100)", status=-signal.SIGALRM)
        self.same_script(
            "from signal import *\nimport os\npthread_sigmask(SIG_BLOCK, [10]), os.kill(os.getpid(), 10), sigwait([10])"
        )

    def test_a_broken_pipe(self) -> None:
        reader, writer = os.pipe()
        os.close(reader)
        self.addCleanup(os.close, writer)
        self.same("-c", "print('x')", stdout=writer, status=120)
        self.same("-c", "while True: print('x')", stdout=writer, status=120)

    def test_a_terminal(self) -> None:
        near, far = pty.openpty()
        self.addCleanup(os.close, near)
        self.addCleanup(os.close, far)
        code = "import sys; print(sys.stdout.isatty(), sys.stdout.line_buffering, input(), file=sys.stderr)"
        outcome = self.same("-c", code, stdin=far, stdout=far, drive=lambda process: os.write(near, b"typed\n"))
        self.assertEqual(outcome.err, b"True True typed\n")
        self.declines("interactive", stdin=far, drive=lambda process: os.write(near, b"exit()\n"))

    def test_a_virtual_environment(self) -> None:
        subprocess.run([self.stock, "-m", "venv", "--without-pip", self.folder / "venv"], check=True)
        (packages,) = self.folder.glob("venv/lib/python*/site-packages")
        self.file(f"{packages}/own.pth", f"{self.folder}/src\nimport os; os.environ['MARK'] = 'read'\n")
        self.file("src/editable.py", FACTS)
        active = {"VIRTUAL_ENV": f"{self.folder}/venv", "PATH": f"{self.folder}/venv/bin:{os.environ['PATH']}"}
        self.assertIn(b"MARK", self.same("-m", "editable", env=active).out)
        self.same("-c", "import numpy", env=active, status=1)
        self.file("src/noisy.py", "")
        self.declines("src/noisy.py", "-c", "", env=active | {"KOINE_TEMPLATE": "warm"})
        (self.folder / "venv/bin/python").unlink()
        (self.folder / "venv/bin/python").symlink_to("/bin/true")
        self.declines("another Python", "-c", "", env=active)

    def test_what_is_left_to_the_stock_one(self) -> None:
        self.assertEqual(self.declines("-O", "-Oc", "print(__debug__)").out, b"False\n")
        self.declines("-X dev", "-X", "dev", "-c", "")
        self.declines("PYTHONHASHSEED", "-c", "", env={"PYTHONHASHSEED": "7"})
        self.assertEqual(self.declines("no readable file", "absent.py").status, 2)
        self.file("random.py", "print('local')")
        outcome = self.declines("random.py", "-c", "import random", env={"KOINE_TEMPLATE": "warm"})
        self.assertEqual(outcome.out, b"local\n")

    def test_preloaded_libraries_serve_the_program(self) -> None:
        warm = {"KOINE_TEMPLATE": "warm", "TMPDIR": str(self.folder), "TZ": "XYZ-3"}
        self.same("-c", FACTS + "import tempfile, time; print(tempfile.gettempdir(), time.tzname)", env=warm)
        self.same("-c", "import asyncio; asyncio.get_event_loop()", env=warm, status=1)
        code = "import logging, noisy, os; logging.error(noisy.LOADER == os.getpid())"
        self.assertEqual(self.in_template("-c", code, env=warm), (0, b"", b"False\n"))

    def second_checkout(self) -> dict[str, str]:
        """Gives the variables with which both interpreters start out seeing the template's."""
        for name in CALC:
            self.file(f"src/{name}", "WHOSE = 'own'; print(__name__)")
        return {"KOINE_TEMPLATE": "app", "PYTHONPATH": f"{self.daemon.folder}/app"}

    def test_a_copy_that_joins_the_path_later_is_imported(self) -> None:
        env = self.second_checkout()
        for code in (
            "from calc import WHOSE",
            "from calc.late import WHOSE",
            "from calc.parts.early import WHOSE",
            "from calc.parts.late import WHOSE",
            "WHOSE = importlib.import_module('calc.parts.early').WHOSE",
        ):
            outcome = self.same_script(
                f"import importlib, sys; sys.path.insert(0, 'src')\n{code}\nprint(WHOSE)", env=env
            )
            self.assertTrue(outcome.out.endswith(b"own\n"), outcome)
        code = f"import sys; sys.path.insert(0, {str(self.folder / 'src')!r}); import calc; calc.WHOSE"
        self.assertEqual(self.connect().open(template="app").evaluate("py", code), "own")

    def test_a_copy_that_comes_too_late_or_too_far_back_is_not(self) -> None:
        env = self.second_checkout()
        for code in ("sys.path.append('src')", "import holder; sys.path.insert(0, 'src')"):
            outcome = self.same_script(f"import sys; {code}; import calc, holder; print(calc.WHOSE)", env=env)
            self.assertEqual(outcome.out, b"template\n")

    def test_a_library_that_holds_the_templates_copy_is_refused(self) -> None:
        env = self.second_checkout()
        for names in ("holder", "calc, holder"):
            outcome = self.in_template("-c", f"import sys; sys.path.insert(0, 'src'); import {names}", env=env)
            self.assertEqual(outcome.status, 1)
            self.assertRegex(outcome.err, rb"ImportError: .*/src/calc/__init__.py.* holder .*/app/calc/__init__.py")

    def test_the_templates_folders_have_metadata(self) -> None:
        code = "from importlib.metadata import distributions as d; print([x.version for x in d(name='noisy')])"
        for path in ("", f"{self.daemon.folder}/lib"):
            outcome = self.in_template("-c", code, env={"KOINE_TEMPLATE": "warm", "PYTHONPATH": path})
            self.assertEqual(outcome, (0, b"['1.2']\n", b""))

    def test_koine_can_be_imported(self) -> None:
        code = "import json, koine; koine.shared.a = [koine.eval('js', '6 * 7')]; print(json.dumps(koine.shared.a))"
        self.assertEqual(self.in_template("-c", code), (0, b"[42]\n", b""))

    def test_unittest_and_doctest(self) -> None:
        self.file(
            "test_sums.py",
            '''
            """
            >>> 1 + 1
            3
            """
            import unittest
            class Sums(unittest.TestCase):
                def test_good(self): print("noise")
                def test_bad(self): self.assertEqual([1], [2])
            if __name__ == "__main__": unittest.main()
            ''',
        )
        self.same("test_sums.py", "-v", status=1)
        self.same("-m", "unittest", "-b", env={"KOINE_TEMPLATE": "warm"}, status=1)
        self.same("-m", "doctest", "test_sums.py", status=1)

    @unittest.skipUnless(HAS_PYTEST, "pytest is not installed")
    def test_pytest(self) -> None:
        self.file(
            "test_sums.py",
            """
            import os, warnings
            def test_output(capfd):
                os.system("echo child")
                assert capfd.readouterr().out == "child\\n"
            def test_bad():
                print("noise")
                warnings.warn("careful")
                assert [1] == [2]
            """,
        )
        self.same("-m", "pytest", "-q", env={"PYTHONPATH": os.pathsep.join(sys.path[1:])}, status=1)

    def test_cpythons_own_tests(self) -> None:
        self.same("-m", "unittest", "test.test_script_helper")
