"""Templates: their settings, when they are loaded again, and how they fail."""

import os
import signal
import subprocess
import unittest
from itertools import chain
from pathlib import Path

from support import KOINED, Daemon, DaemonCase, Workspace, children_of, eventually, is_alive

LIBRARY = "import os\nLOADER, VALUE = os.getpid(), {!r}\n"
NAMES = ["edited", "replaced", "shadowed", "linked", "busy", "racing", "killed", "spare", "talker", "broken"]


def python_template(name: str) -> str:
    paths = f'["{name}/first", "{name}/lib"]'
    return f'[template.{name}]\nengines = "python"\npython = {{ paths = {paths}, preload = "library" }}\n'


class TemplateCase(DaemonCase):
    config = "".join(map(python_template, NAMES))
    files = {f"{name}/first/.keep": "" for name in NAMES}

    def library(self, template: str, value: str, folder: str = "lib") -> Path:
        return self.daemon.file(f"{template}/{folder}/library.py", LIBRARY.format(value))

    def loaded(self, template: str) -> tuple[int, str]:
        return self.loaded_in(self.client.open(template=template))

    def loaded_in(self, workspace: Workspace) -> tuple[int, str]:
        loader, value = workspace.evaluate("python", "import library; [library.LOADER, library.VALUE]")
        return loader, value


class Freshness(TemplateCase):
    def test_an_edit_is_seen_even_with_the_same_size_and_time(self) -> None:
        file = self.library("edited", "one")
        before = self.client.open(template="edited")
        loader, _ = self.loaded_in(before)
        self.assertEqual(self.loaded("edited"), (loader, "one"))
        times = file.stat()
        self.library("edited", "two")
        os.utime(file, ns=(times.st_atime_ns, times.st_mtime_ns))
        self.assertEqual(self.loaded("edited")[1], "two")
        eventually(lambda: not is_alive(loader), "the old template to end")
        self.assertEqual(self.loaded_in(before), (loader, "one"))

    def test_a_replaced_file_is_seen(self) -> None:
        file, other = self.library("replaced", "one"), self.library("replaced", "two", "elsewhere")
        self.assertEqual(self.loaded("replaced")[1], "one")
        other.replace(file)
        self.assertEqual(self.loaded("replaced")[1], "two")

    def test_a_new_file_that_hides_a_loaded_one_is_seen(self) -> None:
        self.library("shadowed", "module")
        self.assertEqual(self.loaded("shadowed")[1], "module")
        self.daemon.file("shadowed/lib/library/__init__.py", LIBRARY.format("package"))
        self.assertEqual(self.loaded("shadowed")[1], "package")
        self.library("shadowed", "earlier", "first")
        self.assertEqual(self.loaded("shadowed")[1], "earlier")

    def test_a_link_that_leads_elsewhere_is_seen(self) -> None:
        link = self.daemon.folder / "linked/lib"
        for release in [self.library("linked", name, name).parent for name in ("one", "two")]:
            link.unlink(missing_ok=True)
            link.symlink_to(release)
            self.assertEqual(self.loaded("linked")[1], release.name)

    def test_an_edit_during_the_load_is_seen(self) -> None:
        edits_itself = f"with open(__file__, 'w') as file: file.write({LIBRARY.format('two')!r})\n"
        self.daemon.file("racing/lib/library.py", LIBRARY.format("one") + edits_itself)
        self.assertEqual([self.loaded("racing")[1] for _ in range(2)], ["one", "two"])

    def test_caches_and_data_beside_the_code_do_not_load_it_again(self) -> None:
        self.daemon.file("busy/lib/library.py", LIBRARY.format("one") + "open(__file__ + '.log', 'a').close()\n")
        asked = [self.client.send("workspace.open", template="busy") for _ in range(3)]
        opened = [Workspace(self.client, reply["workspace"], reply["pid"]) for reply in map(self.client.result, asked)]
        for name in "report.xml", "results/junit.xml", ".cache/entry.py", "__pycache__/other.pyc":
            self.daemon.file(f"busy/lib/{name}", "")
        self.assertEqual({self.loaded_in(workspace) for workspace in opened}, {self.loaded("busy")})


class Lookups(DaemonCase):
    config = """
        engines = "python"
        [template.nested]
        engines = ["js", "ruby"]
        js = { paths = "project", preload = "linked" }
        ruby = { paths = ["first", "second"], preload = "deep/name" }
    """
    files = {
        "one/index.js": "module.exports = 1",
        "two/index.js": "module.exports = 2",
        "project/node_modules/.keep": "",
        "first/deep/other.rb": "",
        "second/deep/name.rb": "NAME = 'second'",
    }

    def test_a_package_linked_elsewhere_and_a_nested_name_that_is_hidden_are_seen(self) -> None:
        def loaded() -> object:
            code = "[require('linked'), koine.eval('ruby', 'NAME')]"
            return self.client.open(template="nested").evaluate("js", code)

        link = self.daemon.folder / "project/node_modules/linked"
        link.symlink_to("../../one")
        self.assertEqual(loaded(), [1, "second"])
        link.unlink()
        link.symlink_to("../../two")
        self.assertEqual(loaded(), [2, "second"])
        self.daemon.file("first/deep/name.rb", "NAME = 'first'")
        self.assertEqual(loaded(), [2, "first"])


class Failures(TemplateCase):
    def refusal(self, code: str) -> str:
        self.daemon.file("broken/lib/library.py", code)
        error = self.client.refusal("workspace.open", template="broken")
        self.assertEqual(error.data["type"], "TemplateError")
        self.assertIn("the template 'broken'", error.message)
        return error.message

    def test_an_error_comes_with_what_was_printed_and_can_be_mended(self) -> None:
        message = self.refusal("print('so far so good')\nraise KeyError('the cause')")
        for part in "'library'", "KeyError", "the cause", "so far so good":
            self.assertIn(part, message)
        self.library("broken", "mended")
        self.assertEqual(self.loaded("broken")[1], "mended")

    def test_a_death_is_named(self) -> None:
        self.assertRegex(
            self.refusal("import os; os.write(2, b'last words'); os._exit(7)"), r"(?s)status 7.*last words"
        )
        self.assertIn("SIGABRT", self.refusal("import os; os.abort()"))

    def test_threads_that_a_fork_would_lose_are_refused(self) -> None:
        native = (
            "import ctypes; libc = ctypes.CDLL(None)\n"
            "libc.pthread_create(ctypes.byref(ctypes.c_void_p()), None, libc.sleep, ctypes.c_void_p(600))"
        )
        python = "import threading, time; threading.Thread(target=time.sleep, args=[600], daemon=True).start()"
        for code in native, python:
            self.assertIn("thread", self.refusal(code))

    def test_one_that_hangs_goes_with_the_request_and_takes_its_children(self) -> None:
        note = self.daemon.folder / "sleeper"
        self.daemon.file(
            "broken/lib/library.py",
            "import os, subprocess; child = subprocess.Popen(['sleep', '600'], start_new_session=True)\n"
            "os.symlink(str(child.pid), 'sleeper'); child.wait()",
        )
        asked = self.client.send("workspace.open", template="broken")
        eventually(note.is_symlink, "the template to load")
        self.client.ask("cancel", id=asked)
        self.assertRaisesRegex(Exception, "cancel", self.client.result, asked)
        eventually(lambda: not is_alive(int(os.readlink(note))), "its child to end")

    def test_its_death_harms_no_workspace(self) -> None:
        self.library("killed", "one")
        workspace = self.client.open(template="killed")
        loader, _ = self.loaded_in(workspace)
        os.kill(loader, signal.SIGKILL)
        eventually(lambda: self.loaded("killed")[0] != loader, "a new template")
        self.assertEqual(self.loaded_in(workspace), (loader, "one"))

    def test_a_child_that_was_killed_while_it_waited_is_passed_over(self) -> None:
        self.library("spare", "one")
        workspace = self.client.open(template="spare")
        loader, _ = self.loaded_in(workspace)
        waiting = eventually(lambda: {*chain(*map(children_of, children_of(loader)))} - {workspace.pid}, "a child")
        os.kill(waiting.pop(), signal.SIGKILL)
        self.assertEqual(self.loaded("spare"), (loader, "one"))

    def test_what_a_sound_one_prints_goes_to_the_log_once(self) -> None:
        self.daemon.file("talker/lib/library.py", "import os; print('loading'); os.write(1, b'natively\\n')")
        workspace = self.client.open(template="talker")
        self.assertEqual(workspace.evaluate("python", "print('own')", output="capture")["stdout"], "own\n")
        eventually(lambda: "template talker: natively" in self.daemon.log(), "the log")
        self.assertEqual(self.daemon.log().count("template talker: loading"), 1)


class Settings(DaemonCase):
    config = """
        engines = ["python"]
        max-isolated-workspaces = 3
        engine.python.paths = "common"
        template.default.python.preload = "colorsys"
        template.Own_Paths.py.paths = "own"
        template.other.engines = ["ruby", "js"]
        template.other.ruby.preload = "./setup.rb"
        template.other.js = { paths = "own", preload = "./boot" }
    """
    files = {
        "common/where.py": "NAME = 'common'",
        "own/where.py": "NAME = 'own'",
        "setup.rb": "SETUP = 'ruby'",
        "own/boot.js": "globalThis.setup = 'js'",
    }

    def open(self, template: str) -> Workspace:
        workspace = self.client.open(template=template)
        self.addCleanup(workspace.ask, "workspace.close")
        return workspace

    def test_a_template_has_the_daemons_settings_unless_it_gives_its_own(self) -> None:
        code = "import sys, where; [where.NAME, 'colorsys' in sys.modules]"
        self.assertEqual(self.open("default").evaluate("python", code), ["common", True])
        self.assertEqual(self.open("Own_Paths").evaluate("python", code), ["own", False])
        other = self.open("other")
        self.assertEqual(other.evaluate("js", "[setup, koine.eval('ruby', 'SETUP')]"), ["js", "ruby"])
        self.assertIn("there is no language 'python'", other.failure("python", "1").message)

    def test_an_unknown_template_or_folder_is_not_found(self) -> None:
        for params, cause in ({"template": "own-paths"}, "Own_Paths, default, other"), ({"cwd": "absent"}, "absent"):
            error = self.client.refusal("workspace.open", **params)
            self.assertEqual(error.code, -32004)
            self.assertIn(cause, error.message)

    def test_only_workspaces_that_run_count_against_the_limit(self) -> None:
        first, *_ = [self.open("default") for _ in range(3)]
        error = self.client.refusal("workspace.open")
        self.assertEqual(error.code, -32005)
        self.assertIn("max-isolated-workspaces", error.message)
        first.failure("python", "import os; os._exit(1)")
        self.assertEqual(self.open("default").evaluate("python", "1"), 1)


class Patience(DaemonCase):
    config = 'engines = "python"\ntemplate-ms = 300\n' + python_template("slow")
    files = {"slow/first/.keep": "", "slow/lib/library.py": "import time; time.sleep(600)"}

    def test_no_process_runs_before_the_first_use_or_after_a_load_that_took_too_long(self) -> None:
        assert self.daemon.process is not None
        pid = self.daemon.process.pid
        self.assertEqual(children_of(pid), [])
        self.assertIn("300 ms (setting template-ms)", self.client.refusal("workspace.open", template="slow").message)
        eventually(lambda: not children_of(pid), "the template to go")


class Checks(unittest.TestCase):
    def check(self, config: str) -> subprocess.CompletedProcess[str]:
        daemon = Daemon('engines = "python"\n' + config)
        self.addCleanup(daemon.close)
        daemon.file("loud.py", "raise SystemExit('no script may run')")
        command = [KOINED, "--config", daemon.folder / "koine.toml", "--check-config"]
        return subprocess.run(command, capture_output=True, text=True)

    def test_a_sound_template_passes_and_loads_nothing(self) -> None:
        done = self.check('[template.a.python]\npaths = "."\npreload = "loud"')
        self.assertEqual((done.returncode, done.stdout), (0, "the configuration is valid\n"), done.stderr)

    def test_a_mistake_is_named(self) -> None:
        for config, cause in {
            "template = 1": r"koine.toml:2: .*\[template.tests\]",
            'template.a.preload = "json"': "koine.toml:2: a template has no key 'preload'",
            "template.a.engines = []": "koine.toml:2: .*at least one engine",
            'engine.python.preload = "json"': r"koine.toml:2: .*\[template.default.python\]",
            'template.a.engines = "cobol"': "template 'a'.*no language 'cobol'",
            'template.a.python.colour = "red"': "koine.toml:2: the python engine has no setting 'colour'",
            'template.a.ruby.preload = "json"': "koine.toml:2: there is no language 'ruby'",
        }.items():
            with self.subTest(config):
                done = self.check(config)
                self.assertNotEqual(done.returncode, 0)
                self.assertRegex(done.stderr, cause)
