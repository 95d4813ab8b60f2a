"""The child that waits for the next workspace, the rehearsals behind it, and a job's quick end."""

import fcntl
import re
import time
from itertools import chain
from pathlib import Path

from support import DaemonCase, Workspace, children_of, eventually, is_alive

LOOKS = {
    "js": "[Object.keys(koine.js), Object.keys(require.cache).length, new Error().stack.split('\\n')[1]]",
    "python": "import sys; [dir(), sorted(sys.modules), sys.argv]",
    "ruby": "[binding.local_variables.map(&:name), $LOADED_FEATURES.size, $0]",
}
DRAWS = {"js": "Math.random()", "python": "import random; random.random()", "ruby": "rand"}
NOTE = "import os; note = lambda os=os: os.write(os.open({!r}, os.O_WRONLY | os.O_APPEND | os.O_CREAT), b'.')"


def figure(pid: int, file: str, name: str) -> int:
    [found] = re.findall(rf"^{name}:\s*(\d+)", Path(f"/proc/{pid}/{file}").read_text(), re.MULTILINE)
    return int(found)


def parent_of(pid: int) -> int:
    return figure(pid, "status", "PPid")


def run_python(workspace: Workspace, code: str) -> object:
    return workspace.ask("workspace.run", language="python", args=["-c", code])


class ForkingAhead(DaemonCase):
    config = """
        [template.first]
        [template.pages]
        [template.changing]
        python = { paths = "changing" }
        [template.hooked]
        python = { paths = "hooked" }
        [template.preloading]
        python = { paths = "preloading", preload = "library" }
    """
    files = {"changing/paths.pth": "", "hooked/.keep": "", "preloading/.keep": ""}

    def spare_of(self, template: int, *taken: Workspace) -> int:
        def others() -> set[int]:
            return {*chain(*map(children_of, children_of(template)))} - {workspace.pid for workspace in taken}

        return eventually(others, "a child to be forked ahead").pop()

    def test_a_rehearsal_leaves_no_trace(self) -> None:
        first = self.client.open(template="first")
        self.spare_of(parent_of(parent_of(first.pid)), first)
        second = self.client.open(template="first")
        for language, look in LOOKS.items():
            with self.subTest(language):
                self.assertEqual(second.evaluate(language, look), first.evaluate(language, look))
                self.assertNotEqual(*(each.evaluate(language, DRAWS[language]) for each in (first, second)))

    def test_the_waiting_child_maps_the_code_that_first_answers_need(self) -> None:
        first = self.client.open(template="pages")
        for language in LOOKS:
            first.evaluate(language, "1+1")
        used = figure(first.pid, "status", "RssFile")
        spare = self.spare_of(parent_of(parent_of(first.pid)), first)
        eventually(lambda: figure(spare, "status", "RssFile") > 0.9 * used, "its pages to be mapped")

    def test_the_waiting_child_of_a_stale_template_is_not_used(self) -> None:
        first = self.client.open(template="changing")
        spare = self.spare_of(parent_of(parent_of(first.pid)), first)
        self.daemon.file("changing/paths.pth", "import sys; sys.is_changed = True")
        self.assertIs(self.client.open(template="changing").evaluate("python", "import sys; sys.is_changed"), True)
        eventually(lambda: not is_alive(spare), "the stale child to end")

    def test_the_rehearsal_of_a_program_runs_no_exit_hook(self) -> None:
        notes = self.daemon.folder / "exits"
        self.daemon.file("hooked/hook.pth", NOTE.format(str(notes)) + "; import atexit; atexit.register(note)")
        for _ in range(4):
            self.assertEqual(run_python(self.client.open(template="hooked"), "pass"), {"status": 0})
        # The template forks these after any rehearsal that the jobs have led to.
        for _ in range(2):
            self.client.open(template="hooked")
        self.assertEqual(notes.read_text(), "....")

    def test_a_template_with_libraries_forks_no_child_to_throw_away(self) -> None:
        notes = self.daemon.folder / "forks"
        hook = "; os.register_at_fork(after_in_child=note)"
        self.daemon.file("preloading/library.py", NOTE.format(str(notes)) + hook)
        first = self.client.open(template="preloading")
        self.spare_of(parent_of(parent_of(first.pid)), first)
        self.assertEqual(eventually(lambda: notes.read_text()[1:]), ".")


class NotedFolders(DaemonCase):
    variables = {"PYTHONPATH": "early"}
    files = {"early/.keep": ""}

    def test_a_file_that_comes_after_the_opening_is_seen(self) -> None:
        folder = self.daemon.folder / "early"
        eventually(lambda: time.time() > folder.stat().st_ctime + 2.1, "the folder's stamp to be one that is trusted")
        before, after = self.client.open(), self.client.open()
        self.assertEqual(run_python(before, "pass"), {"status": 0})
        self.daemon.file("early/linecache.py", "")
        self.assertIn("early/linecache.py", str(run_python(after, "pass")))


class Ending(DaemonCase):
    def assert_unlocked_at_the_end(self, more_code: str) -> None:
        """The descriptor is a bare number, so that only the end of the process closes it."""
        path = self.daemon.file("locked", "x")
        code = f"import fcntl, os; held = os.open({str(path)!r}, os.O_RDWR); fcntl.flock(held, fcntl.LOCK_EX)"
        with path.open() as file:
            for _ in range(5):
                workspace = self.client.open()
                self.assertEqual(run_python(workspace, f"{code}; {more_code}; raise SystemExit(3)"), {"status": 3})
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                fcntl.flock(file, fcntl.LOCK_UN)
                self.assertFalse(is_alive(workspace.pid))

    def test_a_job_holds_no_lock_once_it_has_ended(self) -> None:
        self.assert_unlocked_at_the_end("pass")

    def test_nor_one_on_a_file_that_it_has_mapped(self) -> None:
        self.assert_unlocked_at_the_end(
            "import ctypes, mmap; ctypes.pythonapi.Py_IncRef(ctypes.py_object(mmap.mmap(held, 0)))"
        )

    def test_nor_one_that_only_a_mapping_holds(self) -> None:
        mapping = "c.CDLL(None).mmap(None, c.c_size_t(1), mmap.PROT_READ, mmap.MAP_PRIVATE, held, c.c_long(0))"
        self.assert_unlocked_at_the_end(f"import ctypes as c, mmap; {mapping}; os.close(held)")

    def test_nothing_of_a_job_stays(self) -> None:
        for limits in {}, {"processes": 1}, {"memory_bytes": 2**26}:
            with self.subTest(limits):
                workspace = self.client.open(limits=limits)
                keeper = parent_of(workspace.pid)
                self.assertEqual(run_python(workspace, "raise SystemExit(4)"), {"status": 4})
                eventually(lambda keeper=keeper: not is_alive(keeper), "its keeper to end")
