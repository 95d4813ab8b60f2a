"""The `koine` command with a template that is a sandbox."""

import os
import subprocess

from sandboxes import DENIED
from support import KOINE, PATIENCE, DaemonCase, eventually

SHOW = "import os; print(os.environ.get('SECRET'), os.environ.get('GIVEN'))"


class Command(DaemonCase):
    config = """
        [template.guest]
        engines = ["python"]
        sandbox.read = ["work"]
        [template.plain]
        engines = ["python"]
    """
    files = {"work/show.py": SHOW}
    flags = ("--max-isolated-workspaces=8",)

    def koine(self, *words, template="guest", **options):
        variables = {**os.environ, "KOINE_ADDRESS": self.daemon.address, "KOINE_TEMPLATE": template, "SECRET": "kept"}
        done = subprocess.run(
            [KOINE, *words],
            cwd=self.daemon.folder / "work",
            env=variables,
            input="",
            capture_output=True,
            text=True,
            timeout=PATIENCE,
            check=False,
            **options,
        )
        return done.returncode, done.stdout, done.stderr

    def assert_refused(self, reason, *words, **options):
        status, output, said = self.koine(*words, **options)
        self.assertEqual((status, output), (1, ""), said)
        self.assertRegex(said, f"the sandbox cannot run this.*{reason}")

    def test_the_stock_interpreter_does_not_stand_in(self):
        self.assert_refused("-S", "python", "-S", "show.py")
        self.assert_refused("no ruby engine", "ruby", "-e", "puts 1")
        with open(os.devnull) as extra:
            words, passed = ["python", "show.py", f"/dev/fd/{extra.fileno()}"], [extra.fileno()]
            self.assert_refused("is open", *words, pass_fds=passed)
            self.assertEqual(self.koine(*words, template="plain", pass_fds=passed), (0, "kept None\n", ""))

    def test_not_even_where_the_daemon_is_full(self):
        self.addCleanup(lambda: [self.client.ask("workspace.close", workspace=name) for name in "abcdefgh"])
        for name in "abcdefgh":
            # An earlier test's job may still hold a place.
            opening = ("workspace.open", {"workspace": name, "template": "plain"})
            eventually(lambda opening=opening: "result" in self.client.batch(opening)[0])
        self.assert_refused("max-isolated-workspaces", "python", "show.py")

    def test_it_gets_only_the_variables_that_are_named(self):
        self.assertEqual(self.koine("python", "show.py"), (0, "None None\n", ""))
        self.assertEqual(self.koine("run", "--here", "--env=GIVEN=1", "show.py"), (0, "None 1\n", ""))
        self.assertEqual(self.client.refusal("workspace.open", template="guest", replace_env=True).code, DENIED)

    def test_opening_says_that_it_is_one(self):
        for template, said in ("guest", True), ("plain", None):
            opened = self.client.ask("workspace.open", template=template)
            self.assertIs(opened.get("sandbox"), said)
            self.client.ask("workspace.close", workspace=opened["workspace"])
