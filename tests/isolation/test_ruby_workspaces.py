"""Ruby with a process to itself: in an isolated workspace, and in a private daemon's job."""

import signal
import subprocess

from support import ENDED, KOINE, PATIENCE, DaemonCase, RpcError, eventually, is_alive

REAL_TOP_LEVEL = """
module Shop; end
require "./cart"
N = 1
local = 2
def helper = 3
[Shop::Cart.name, ::N, TOPLEVEL_BINDING.local_variable_get(:local), Object.private_method_defined?(:helper)]
"""


class RubyWorkspaces(DaemonCase):
    config = """
        [template.default]
        engines = ["ruby", "python"]
        [template.warm]
        engines = ["ruby"]
        ruby = { paths = ["lib"], preload = ["warm"] }
        [template.busy]
        engines = ["ruby"]
        ruby = { paths = ["lib"], preload = ["busy"] }
    """
    files = {
        "cart.rb": "module Shop; class Cart; end; end\ndef from_library = 1\n",
        "lib/warm.rb": "require 'securerandom'; require 'timeout'; Timeout.timeout(9) { rand }; load 'value.rb'\n",
        "lib/value.rb": "VALUE = 1\n",
        "lib/busy.rb": "Thread.new { sleep }\n",
    }

    def test_its_environment_adds_folders(self) -> None:
        folder = self.daemon.file("added/newcomer.rb", "NEWCOMER = 7\n").parent
        workspace = self.client.open(env={"RUBYLIB": str(folder)})
        self.assertEqual(workspace.evaluate("rb", "require 'newcomer'; NEWCOMER"), 7)

    def test_the_top_level_is_the_real_one(self) -> None:
        workspace = self.client.open()
        self.assertEqual(workspace.evaluate("rb", REAL_TOP_LEVEL), ["Shop::Cart", 1, 2, True])
        self.assertEqual(workspace.evaluate("rb", "N = local + 2", output="capture")["stderr"], "")
        names = workspace.evaluate("py", "sorted(name for name in dir(koine.ruby) if name[0] != '_')")
        self.assertEqual(names, ["N", "Shop", "helper", "local"])

    def test_a_private_job_has_the_real_top_level_and_a_module_has_not(self) -> None:
        self.daemon.file("modules/tool/module.toml", 'entry = "main.rb"\n')
        self.daemon.file("modules/tool/main.rb", "OWN = 1\ndef own = OWN\n")
        job = self.daemon.file("job.rb", f"p begin\n{REAL_TOP_LEVEL}end, defined?(OWN), shared.tool.own\n")
        command = [str(KOINE), "run", "--private", "--modules=modules", str(job)]
        output = subprocess.check_output(command, cwd=self.daemon.folder, text=True, timeout=PATIENCE)
        self.assertEqual(output, '["Shop::Cart", 1, 2, true]\nnil\n1\n')

    def test_bare_names_work_both_ways(self) -> None:
        workspace = self.client.open()
        workspace.evaluate("py", "def twice(n): return 2 * n\nclass Point: x = 5")
        uses = "class Box; def size = twice(Point.new.x); end; Array.new(20) { Box.new.size + twice(1) }.uniq"
        self.assertEqual(workspace.evaluate("rb", uses), [12])
        for result in 1, 2:
            workspace.evaluate("rb", f"def answer = {result}")
            self.assertEqual(workspace.evaluate("py", "answer()"), result)
        self.assertEqual(workspace.evaluate("rb", "def twice(_) = 0; [twice(1), Box.new.size]"), [0, 0])

    def test_children_differ_and_are_never_stale(self) -> None:
        first, second = (self.client.open(template="warm") for _ in range(2))
        for code in "rand", "Random.new_seed.to_s", "SecureRandom.hex":
            self.assertNotEqual(first.evaluate("rb", code), second.evaluate("rb", code))
        self.assertEqual(first.evaluate("rb", "[$$, VALUE]"), [first.pid, 1])
        self.assertEqual(first.failure("rb", "Timeout.timeout(0.01) { sleep }").data["type"], "Timeout::Error")
        self.daemon.file("lib/value.rb", "VALUE = 2\n")
        self.assertEqual(self.client.open(template="warm").evaluate("rb", "VALUE"), 2)
        self.daemon.file("lib/securerandom.rb", "SHADOW = 3\n")
        self.assertEqual(self.client.open(template="warm").evaluate("rb", "SHADOW"), 3)

    def test_a_thread_that_a_fork_would_lose_is_refused(self) -> None:
        self.assertRegex(self.client.refusal("workspace.open", template="busy").message, "thread.*busy.rb:1")

    def test_exit_ends_a_request_and_the_rest_is_real(self) -> None:
        workspace = self.client.open()
        workspace.failure("rb", "kept = 1; exit 3")
        waited = "pid = fork { exit 4 }; [Process.wait == pid, $?.exitstatus, kept]"
        self.assertEqual(workspace.evaluate("rb", waited), [True, 4, 1])
        workspace.evaluate("rb", "heard = Queue.new; trap('USR1') { heard << it }")
        self.assertEqual(workspace.evaluate("rb", "spawn('kill', '-USR1', $$.to_s); heard.pop"), signal.SIGUSR1)
        self.assertEqual(workspace.evaluate("rb", "begin; Process.kill(:INT, $$); rescue Interrupt; 1; end"), 1)
        self.assertEqual(workspace.failure("rb", "exit! 5").data["status"], 5)
        self.assertEqual(self.client.open().failure("rb", "exec 'sh', '-c', 'exit 6'").data["status"], 6)

    def test_a_signal_that_nothing_rescues_runs_the_hooks_and_ends_the_process(self) -> None:
        code = "at_exit { File.write('farewell', $!.message) }; Process.kill(:TERM, $$)"
        error = self.client.open().failure("rb", code)
        self.assertEqual((error.code, error.data["reason"]), (ENDED, "signal"))
        self.assertEqual((self.daemon.folder / "farewell").read_text(), "SIGTERM")

    def test_a_threads_failure_between_requests_is_not_the_next_ones(self) -> None:
        workspace = self.client.open()
        code = """
            late = Thread.new { sleep 0.01 until File.exist?("go"); raise "late" }
            late.abort_on_exception = true
            Thread.new { late.join rescue File.write("gone", "") }.alive?
        """
        self.assertTrue(workspace.evaluate("rb", code))
        self.daemon.file("go", "")
        eventually((self.daemon.folder / "gone").exists)
        self.assertEqual(workspace.evaluate("rb", "2"), 2)

    def test_finish_runs_the_hooks_on_the_workspaces_thread(self) -> None:
        workspace = self.client.open()
        workspace.evaluate(
            "rb", "Thread.current[:n] = 4; at_exit { exit Thread.current[:n] }; $log = File.open('note', 'w') << 1; 0"
        )
        self.assertEqual(workspace.ask("workspace.finish"), {"status": 4})
        self.assertEqual((self.daemon.folder / "note").read_text(), "1")

    def test_it_finishes_after_a_hook_was_stopped(self) -> None:
        workspace = self.client.open()
        workspace.evaluate("rb", "at_exit { $log = File.open('stuck', 'w') << 1; File.write('asleep', ''); sleep }; 0")
        stuck = self.client.send("workspace.finish", workspace=workspace.name)
        eventually((self.daemon.folder / "asleep").exists)
        self.client.ask("cancel", id=stuck)
        self.assertRaises(RpcError, self.client.result, stuck)
        self.assertEqual(workspace.ask("workspace.finish", abandon=True), {"status": 0})
        self.assertEqual((self.daemon.folder / "stuck").read_text(), "1")

    def test_a_finished_workspace_that_is_still_used_flushes_its_files(self) -> None:
        workspace = self.client.open()
        workspace.evaluate(
            "rb", "$log = File.open('kept', 'w'); at_exit { $log << 1 }; shared.add = ->(n) { n + 1 }; 0"
        )
        self.assertEqual(workspace.ask("workspace.finish"), {"status": 0})
        self.assertEqual((self.daemon.folder / "kept").read_text(), "1")
        self.assertEqual(self.client.ask("call", path="add", args=[1]), 2)

    def test_another_process_uses_ruby_classes_files_and_generators(self) -> None:
        home, abroad = self.client.open(), self.client.open()
        home.evaluate(
            "rb",
            """
            require "stringio"
            shared.base = Class.new { def show = "<#{self}>"; def to_s = "base"; def add(a, b = 1) = a + b }
            shared.missing, shared.fail = KeyError, -> { {}.fetch(:gone) }
            shared.file, shared.third = StringIO.new("a\\nb"), 1r / 3
            shared.echo = Enumerator.new { |out| out << out.yield(1) }
            0
            """,
        )
        used = """
            heir = Class.new(shared.base) { def to_s = "heir of #{super}" }.new
            caught = begin; shared.fail; rescue shared.missing => error; error.key; end
            [heir.show, caught, shared.base.new[:add].parameters, shared.file.readlines, (shared.third + 1r).to_s,
             shared.echo.next, shared.echo.send(5)]
            """
        self.assertEqual(
            abroad.evaluate("rb", used),
            ["<heir of base>", "gone", [["req", "a"], ["opt", "b"]], ["a\n", "b"], "4/3", 1, 5],
        )

    def test_another_process_has_foreign_ruby_objects_and_errors(self) -> None:
        home, abroad = self.client.open(), self.client.open()
        home.evaluate("rb", "shared.fail = -> { raise KeyError, 'no' }; shared.die = -> { exit! 3 }; 0")
        caught = "shared.fail.() rescue [$!.class.name, $!.language, $!.type, Koine::Proxy === $!.value]"
        self.assertEqual(abroad.evaluate("rb", caught), ["Koine::ForeignError", "ruby", "KeyError", True])
        self.assertEqual(abroad.failure("rb", "shared.fail.()").data["type"], "KeyError")
        error = abroad.failure("rb", "shared.die.()")
        self.assertEqual((error.code, error.data["status"]), (ENDED, 3))
        eventually(lambda: not is_alive(home.pid))
        self.assertEqual(abroad.evaluate("rb", "shared.die.() rescue $!.type"), "WorkspaceEnded")
