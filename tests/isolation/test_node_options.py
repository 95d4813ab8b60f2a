"""Templates of a daemon whose environment gives Node flags."""

from support import DaemonCase


class NodeOptions(DaemonCase):
    variables = {"NODE_OPTIONS": "--jitless --no-experimental-require-module --experimental-vm-modules"}

    def test_the_flags_hold_in_a_workspace(self):
        found = self.client.open().evaluate("js", "[typeof WebAssembly, typeof require('vm').SourceTextModule]")
        self.assertEqual(found, ["undefined", "function"])

    def test_new_contexts_have_their_own_random_numbers(self):
        code = "new (require('vm').Script)('Math.random()').runInNewContext()"
        self.assertEqual(len({self.client.open().evaluate("js", code) for _ in range(3)}), 3)

    def test_only_nodes_own_programs_are_declined(self):
        outcome = self.client.open().ask("workspace.run", language="js", args=["-e", "0"])
        self.assertIn("NODE_OPTIONS", outcome["declined"])
        outcome = self.client.open().ask("workspace.run", language="python", args=["-c", "pass"])
        self.assertEqual(outcome, {"status": 0})


class NodeOptionsOfALibrary(DaemonCase):
    config = """
        [template.setting]
        js = { paths = "project", preload = "setter" }
    """
    files = {"project/node_modules/setter/index.js": "process.env.NODE_OPTIONS = '--no-warnings'"}

    def test_they_do_not_keep_a_program_from_running(self):
        workspace = self.client.open(template="setting", env={"NODE_OPTIONS": None})
        outcome = workspace.ask("workspace.run", language="js", args=["-e", "process.exitCode = 7"])
        self.assertEqual(outcome, {"status": 7})
