"""`koine ruby` against the stock interpreter: the same command must give the same output and status."""

import os
import pty
import re
import signal
import subprocess
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from textwrap import dedent
from typing import Any, ClassVar, NamedTuple

from support import KOINE, PATIENCE, Daemon, DaemonCase

RAN = re.compile(r"koine: ran in the template \w+\r?\n\Z")
VARYING = re.compile(r"0x[0-9a-f]+|\d+\.\d+(e-\d+)?(?=s\b| seconds| runs/s| tests/s| assertions/s)")

FACTS = """
p $0, __FILE__, __dir__, Process.argv0, ARGV, ARGV.map(&:encoding), ARGV.map(&:frozen?), $*.equal?(ARGV), caller(0)
p self, Module.nesting, binding.local_variables, TOPLEVEL_BINDING.local_variables, Object.ancestors, defined?(DATA)
p $VERBOSE, $DEBUG, Warning.categories.map { Warning[it] }, $LOAD_PATH, Gem.path, Gem.loaded_specs.keys.sort
p __ENCODING__, %w[external internal locale filesystem].map { Encoding.find(it) }, ENV["HOME"].encoding, "".frozen?
p [$stdin, $stdout, $stderr].map { [it, it.sync, it.tty?, it.external_encoding, it.instance_variables] }
p Thread.list == [Thread.main], Thread.current == Thread.main, ThreadGroup::Default.list.size, ENV.sort, Dir.pwd
p %w[INT TERM HUP USR1 CHLD].map { trap(it, "DEFAULT") }
p %i[inspect trap at_exit spawn method_missing].map { method(it).then { [it.owner, it.source_location] } }
def helper = 1
local = 2
p Object.private_method_defined?(:helper), TOPLEVEL_BINDING.local_variable_get(:local)
"""


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


type Driver = Callable[[subprocess.Popen[bytes]], object]


class Differential(DaemonCase):
    config = """
        [template.default]
        engines = ["ruby"]
        [template.warm]
        engines = ["ruby", "python"]
        ruby = { paths = ["lib"], preload = ["minitest", "json", "marker"] }
    """
    files = {"lib/marker.rb": "LOADER = $$\n"}
    variables = dict.fromkeys(("RUBYOPT", "RUBYLIB"), "")
    maxDiff = None
    stock: ClassVar[str]

    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        command = [str(KOINE), "ruby", "-e", "print RbConfig.ruby"]
        cls.stock = subprocess.check_output(command, env=cls.environment({}), text=True, stderr=subprocess.DEVNULL)

    @classmethod
    def environment(cls, variables: Mapping[str, str]) -> dict[str, str]:
        own = {"KOINE_ADDRESS": cls.daemon.address, "KOINE_VERBOSE": "1", "HOME": str(cls.daemon.folder)}
        return {"PATH": os.environ["PATH"], "LANG": "C.UTF-8", **own, **variables}

    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory("é"))).resolve()

    def file(self, name: str, text: str) -> str:
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(dedent(text).lstrip("\n"))
        return name

    def perform(
        self, *command: str, env: Mapping[str, str] = {}, given: str = "", drive: Driver | None = None, **streams: Any
    ) -> Outcome:
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE) | streams
        with subprocess.Popen(command, cwd=self.folder, env=self.environment(env), **streams) as process:
            try:
                if drive:
                    drive(process)
                texts = process.communicate(given.encode(), timeout=PATIENCE)
            finally:
                process.kill()
        out, err = (VARYING.sub("N", (text or b"").decode(errors="backslashreplace")) for text in texts)
        return Outcome(process.returncode, out, err)

    def in_template(self, *words: str, through: tuple[str, ...] = (), **options: Any) -> Outcome:
        status, out, err = self.perform(*through, str(KOINE), "ruby", *words, **options)
        self.assertRegex(out + err, RAN)
        return Outcome(status, RAN.sub("", out), RAN.sub("", err))

    def same(self, *words: str, status: int = 0, through: tuple[str, ...] = (), **options: Any) -> Outcome:
        theirs = self.perform(*through, self.stock, *words, **options)
        ours = self.in_template(*words, through=through, **options)
        self.assertMultiLineEqual(ours.out, theirs.out, words)
        self.assertMultiLineEqual(ours.err, theirs.err, words)
        self.assertEqual((ours.status, theirs.status), (status, status), words)
        return ours

    def same_scripts(self, statuses: Mapping[str, int], **options: Any) -> None:
        """With both streams in one pipe, so that buffering shows."""
        for code, status in statuses.items():
            with self.subTest(code):
                self.same(self.file("main.rb", code), status=status, stderr=subprocess.STDOUT, **options)

    def declines(self, reason: str, *words: str, **options: Any) -> Outcome:
        outcome = self.perform(str(KOINE), "ruby", *words, **options)
        self.assertIn(reason, outcome.err.partition("\n")[0])
        self.assertNotRegex(outcome.err, RAN)
        return outcome

    def test_each_way_to_name_a_program(self) -> None:
        self.file("tool/main.rb", FACTS)
        (self.folder / "link.rb").symlink_to("tool/main.rb")
        self.same("link.rb", "-v", "é")
        self.same("-e", "p 1", "-e", FACTS, "--", "-x")
        self.same("-", "a", given=FACTS)

    def test_flags_and_variables(self) -> None:
        for name in "one/a", "two/a", "two/b", "three/c":
            self.file(f"{name}.rb", "p __FILE__, ARGV, $0, caller(0)")
        main = self.file("main.rb", FACTS + "unused = 1\ndef helper = 2\n3\n")
        self.same("-wIone", "-I", "./two:é", "-ra", main, env={"RUBYOPT": "Itwo -W0 -rb -rc", "RUBYLIB": "three"})
        self.same(
            "-W1",
            "-W:no-experimental",
            "-Cone",
            "-EISO-8859-1:UTF-8",
            "--enable-frozen-string-literal",
            "../main.rb",
            "é",
        )
        self.same(main, "é", env={"LANG": "C", "GEM_HOME": str(self.folder / "gems")})
        self.same(self.file("loud.rb", "#!/usr/bin/env ruby -w\nunused = 1\np $VERBOSE"))

    def test_data_and_input(self) -> None:
        program = (
            "puts <<TEXT\n__END__\nTEXT\np $., DATA.class, DATA.lineno, DATA.external_encoding, DATA.read\n__END__\né\n"
        )
        self.same(self.file("main.rb", program))
        self.same(given=program)
        self.same("-e", "p gets, ARGF.filename, $<.read, ARGV", "main.rb", "-", given="piped")

    def test_errors_and_endings(self) -> None:
        self.same_scripts({
            "puts 1; warn 2; def run = [1].each { 1.upcase }; run": 1,
            "def count = 1; class Box; def go = Strng; end; begin; cont; rescue NameError; Box.new.go; end": 1,
            "def broken(\n": 1,
            "class Mute < StandardError; def message = raise('again'); end; STDERR.close; raise Mute": 1,
            "def deep = deep\nbegin; deep; rescue SystemStackError; p $!; end": 0,
            "at_exit { p $!, caller(0); exit 0 }; END { p 2 }; trap('EXIT') { p 3 }; raise 'no'": 0,
            "at_exit { raise 'late' }; exit 3": 1,
            "BEGIN { p 1 }; abort 'why'": 1,
            "$stdout.sync = true; at_exit { p 1 }; p 2; exit! 7": 7,
            "p 1; return; p 2": 0,
            "exec 'sh', '-c', 'echo replaced; exit 9'": 9,
            """
            Thread.pass until ($thread ||= Thread.new { begin; sleep; ensure; warn "thread"; end }).stop?
            ObjectSpace.define_finalizer($kept = Object.new, proc { warn "finalizer" })
            at_exit { warn "hook" }
            raise "failed"
            """: 1,
        })  # fmt: skip
        self.same("-e", "p 1; return; p 2")
        self.same("-e", "Thread.new { return }.join", status=1)
        self.same("-e", "x = = 1", status=1)
        self.same("-e", "[1].each { nil.absent }", status=1)
        self.same("-rabsent", "-e", "", status=1)

    def test_threads_and_processes(self) -> None:
        self.same_scripts({
            "Thread.abort_on_exception = true; Thread.new { raise 'lost' }; sleep": 1,
            "require 'timeout'; Timeout.timeout(0.01) { sleep }": 1,
            "at_exit { p 1 }; p 2; Process.wait(fork { exit 4 }); p $?.exitstatus; fork ? Process.wait : raise": 0,
            "at_exit { (fork or exit 5) && Process.wait; p $?.exitstatus }": 0,
            "require 'stringio'; $stdout = StringIO.new; puts 1; STDOUT.p $stdout.string rescue $stdout = 1": 1,
            "$stdout.reopen('log', 'w'); puts 1; system 'echo 2'; $stdout.close; warn File.read('log')": 0,
            "3.times { require %w[json optparse erb][it]; GC.compact }": 0,
            "p Ractor.new { Warning[:experimental]; [1.inspect, (nil.x rescue $!.class)] }.value": 0,
        })  # fmt: skip
        stuck = "begin; Thread.new { Queue.new.pop }.join; rescue Exception; p $!.class, $!.message[/.*/]; end"
        self.assertIn("Deadlock", self.same("-e", stuck).out)

    def test_signals(self) -> None:
        def sending(number: int) -> Driver:
            return lambda process: (process.stdout and process.stdout.readline(), process.send_signal(number))

        waiting = "at_exit { p $! }; Thread.new { Thread.pass until Thread.main.stop?; puts; $stdout.flush }; sleep"
        for number in signal.SIGINT, signal.SIGTERM:
            self.same("-e", waiting, drive=sending(number), status=-number)
        self.same("-e", "trap('USR1') { exit 8 };" + waiting, drive=sending(signal.SIGUSR1), status=8)
        self.same("-e", "Process.kill(:HUP, $$); sleep", status=-signal.SIGHUP)
        reader, writer = os.pipe()
        os.close(reader)
        self.addCleanup(os.close, writer)
        self.same("-e", "loop { puts 1 }", stdout=writer, status=-signal.SIGPIPE)

    def test_a_terminal(self) -> None:
        def on_terminal(*command: str) -> str:
            near, far = pty.openpty()
            self.perform(*command, "-e", "p STDOUT.tty?; warn 1; raise 'bold'", stdout=far, stderr=far)
            os.write(far, b"\0")
            with open(near, "rb", buffering=0) as screen, open(far):
                return RAN.sub("", b"".join(iter(lambda: screen.read(1), b"\0")).decode())

        ours = on_terminal(str(KOINE), "ruby")
        self.assertEqual(ours, on_terminal(self.stock))
        self.assertRegex(ours, "^true\r\n1\r\n.*\x1b")

    def test_test_frameworks(self) -> None:
        self.file("test/sum_test.rb", """
            require "minitest/autorun"
            class SumTest < Minitest::Test
              def test_right = assert_output("2\\n") { puts 1 + 1 }
              def test_wrong = assert_equal(3, 1 + 1)
              def test_broken = nil.sum
              def test_child = assert_equal(["1\\n", ""], capture_subprocess_io { system "echo 1" })
            end
        """)  # fmt: skip
        for template in "default", "warm":
            self.same("-Itest", "test/sum_test.rb", "--seed=1", env={"KOINE_TEMPLATE": template}, status=1)
        self.file("unit.rb", """
            require "test/unit"
            class SumTest < Test::Unit::TestCase
              def test_wrong = assert_equal(3, 1 + 1)
            end
        """)  # fmt: skip
        self.same("unit.rb", status=1)

    def test_minitests_own_suite(self) -> None:
        gem = self.in_template("-e", "print Gem::Specification.find_by_name('minitest').gem_dir").out
        suites = [f"-rminitest/test_minitest_{name}" for name in ("assertions", "spec", "reporter")]
        outcome = self.same("-w", f"-C{gem}", "-Ilib:test", *suites, "-e", "", "--", "--seed=1")
        self.assertRegex(outcome.out, r"\d{3} runs.* 0 failures, 0 errors")

    def test_a_gemfile(self) -> None:
        self.file("Gemfile", "gem 'shop', path: 'shop'\n")
        self.file("shop/shop.gemspec", "Gem::Specification.new('shop', '1.0') { it.summary = it.author = 'x' }")
        self.file("shop/lib/shop.rb", "p :shop")
        main = self.file("main.rb", "require 'bundler/setup'; require 'shop'; p $:; require 'minitest'")
        self.assertIn(":shop", self.same(main, status=1).out)
        self.same(main, status=1, through=(str(Path(self.stock).with_name("bundle")), "exec"))
        self.declines("might not choose minitest", main, env={"KOINE_TEMPLATE": "warm"})

    def test_a_gemfile_that_agrees_with_the_template(self) -> None:
        warm = {"KOINE_TEMPLATE": "warm"}
        version = self.in_template("-e", "print Minitest::VERSION", env=warm).out
        self.file("Gemfile", "gem 'minitest'\n")
        self.same("-rbundler/setup", "-e", "")
        self.same("-rbundler/setup", "-rminitest", "-e", "p Minitest::VERSION", env=warm)
        self.declines("might not choose", "-e", "", env={**warm, "BUNDLE_PATH": "vendor"})
        lock = self.folder / "Gemfile.lock"
        lock.write_text(lock.read_text().replace(f"minitest ({version})", "minitest (5.0.0)"))
        self.declines("might not choose", "-e", "", env=warm)

    def test_it_reaches_the_daemon(self) -> None:
        program = """
            require 'koine'; shared.n = 2; p LOADER != $$, Koine.shared.n
            def answer = 0; koine.eval('py', 'answer()'); def answer = 3
            p Thread.new { koine.eval('py', 'answer()') }.value
        """
        self.assertEqual(self.in_template("-e", program, env={"KOINE_TEMPLATE": "warm"}), (0, "true\n2\n3\n", ""))

    def test_it_declines_where_the_result_could_differ(self) -> None:
        self.assertEqual(self.declines("the flag -n", "-ne", "print $_.upcase", given="a").out, "A")
        self.declines("no regular file", "absent.rb")
        self.declines("first line", self.file("main.rb", "#!/usr/bin/ruby -l\n"))
        self.declines("the flag --disable-gems", "-e", "", env={"RUBYOPT": "--disable-gems"})
        self.declines("RUBY_GC_HEAP_FREE_SLOTS", "-e", "", env={"RUBY_GC_HEAP_FREE_SLOTS": "9999"})
        self.file("own/json.rb", "p :own")
        outcome = self.declines("another copy of json", "-Iown", "-rjson", "-e", "", env={"KOINE_TEMPLATE": "warm"})
        self.assertEqual(outcome.out, ":own\n")

    def test_a_start_up_variable_of_the_templates_binds_the_job(self) -> None:
        variables = {"RUBYLIB": str(self.folder), "RUBYOPT": "-w"}
        daemon = Daemon(self.config, ["--engines=ruby"], variables)
        self.addCleanup(daemon.close)
        daemon.file("lib/marker.rb", "")
        daemon.start()
        address = {"KOINE_ADDRESS": daemon.address}
        self.same("-Ifirst", "-e", "p $:, $VERBOSE", env=address | variables)
        self.declines("another RUBYOPT", "-e", "", env=address | variables | {"RUBYOPT": ""})
