#include "tests/daemon/cli_support.h"

namespace koine::test {

TEST_CASE_FIXTURE(Shell, "a private run of Ruby ends with exit hooks, then threads, then finalizers and files") {
  save("end.rb", R"(require "tempfile"
$log = File.open("log", "w")
$log.write("unflushed")
$scratch = Tempfile.new("scratch", ".")
ObjectSpace.define_finalizer($kept = Object.new, proc { puts "finalizer" })
thread = Thread.new { begin; sleep; ensure; puts "thread"; end }
Thread.pass until thread.stop?
END { puts "END" }
at_exit { puts "hook"; at_exit { puts "inner" } }
trap("EXIT") { puts "trap" }
)");
  CHECK(output("koine run --private end.rb; cat log; ls -d scratch* 2>/dev/null; true") ==
        "trap\nhook\ninner\nEND\nthread\nfinalizer\nunflushed");
}

TEST_CASE_FIXTURE(Shell, "Ruby's exit hooks see how the program ended, and may change that") {
  save("failed.rb", "at_exit { p $! }\nraise 'no'\n");
  CHECK(output("koine run --private failed.rb 2>/dev/null; echo $?") == "#<RuntimeError: no>\n1\n");
  save("left.rb", "at_exit { p $!.status }\nexit 3\n");
  CHECK(output("koine run --private left.rb; echo $?") == "3\n3\n");
  save("asked.rb", "at_exit { puts 'still' }\nat_exit { exit 4 }\n");
  CHECK(output("koine run --private asked.rb; echo $?") == "still\n4\n");
  save("broken.rb", "at_exit { raise 'late' }\n");
  CHECK(failure(1, "koine run --private broken.rb") == has("late"));
  save("signalled.rb", "at_exit { p $! }\nProcess.kill(:TERM, $$)\nsleep\n");
  CHECK(output("koine run --private signalled.rb; echo $?") == "#<SignalException: SIGTERM>\n143\n");
}

TEST_CASE_FIXTURE(ServedShell, "a Ruby script that is reached through a link finds its neighbours") {
  save("tool/words.rb", "WORD = 'found'\n");
  save("tool/main.rb",
       "Dir.chdir('/') { require_relative 'words' }\n"
       "puts WORD, File.basename(__dir__), File.basename(__FILE__), __FILE__ == $0\n");
  CHECK(output("ln -s tool/main.rb link.rb; koine run link.rb") == "found\ntool\nlink.rb\ntrue\n");
}

TEST_CASE_FIXTURE(Shell, "Ruby reads the environment as text, with a locale or without") {
  for (const std::string locale : {"LC_ALL=C.UTF-8", "LC_ALL=C", "LC_ALL= LC_CTYPE= LANG=", "LC_ALL=none_SUCH"}) {
    CHECK(output(locale +
                 " CITY=Zürich koine eval -l ruby '[ENV[\"CITY\"].size, ENV[\"CITY\"].encoding.name] * \" \"'") ==
          "6 UTF-8\n");
  }
}

TEST_CASE_FIXTURE(Shell, "a private run's reopened output takes that of its child processes too") {
  save("capture.rb",
       "before = $stdout.dup\n$stdout.reopen('log.txt', 'w')\nsystem('echo child')\nputs 'own'\n"
       "$stdout.reopen(before)\np File.read('log.txt')\nsystem('echo after')\n");
  CHECK(output("koine run --private capture.rb") == "\"child\\nown\\n\"\nafter\n");
}

TEST_CASE_FIXTURE(ServedShell, "compiled code keeps few of the Ruby workspaces that have ended") {
  save("hot.rb",
       "class Gear; def turn = step; end\ndef step = 1\n100.times { Gear.new.turn }\n"
       "($tokens ||= ObjectSpace::WeakMap.new)[TOKEN = Object.new] = true\n");
  save("count.rb", "(sleep 0.01; GC.start) until $tokens.size < 10\n");
  output("for n in $(seq 60); do koine run --common hot.rb; done; koine run --common --timeout 30 count.rb");
}

TEST_CASE_FIXTURE(Shell, "the daemon refuses to start with a Ruby that lacks a private part") {
  save("lacking.rb", "Process.singleton_class.undef_method(:_fork)\n");
  CHECK(failure(1, "RUBYOPT=-r./lacking.rb koined --listen unix:socket") == has("engine needs: Process._fork"));
}

}  // namespace koine::test
