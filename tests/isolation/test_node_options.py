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
