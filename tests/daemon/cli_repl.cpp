#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

#include "tests/daemon/cli_support.h"

using namespace koine::test;

namespace {

/// A command on a pseudo-terminal of its own, so that Ctrl-C is a real one.
class Terminal {
 public:
  Terminal(const Shell& shell, const std::string& command)
      : process_(shell.command("TERM=xterm exec setsid --ctty " + command + " <>" + open_far_end() + " >&0 2>&0")) {}
  ~Terminal() { close(near_end_); }

  void type(const std::string& keys) const { REQUIRE(write(near_end_, keys.data(), keys.size()) == std::ssize(keys)); }

  /// Waits for the text, and forgets the screen up to its end.
  void expect(const std::string& text) {
    eventually([&] {
      std::array<char, 4096> chunk{};
      if (const ssize_t count = read(near_end_, chunk.data(), chunk.size()); count > 0)
        screen_.append(chunk.data(), count);
      return screen_ == has(text);
    });
    REQUIRE(screen_ == has(text));
    screen_.erase(0, screen_.find(text) + text.size());
  }

  int wait() { return process_.wait(); }

 private:
  [[nodiscard]] std::string open_far_end() const {
    REQUIRE((grantpt(near_end_) == 0 && unlockpt(near_end_) == 0));
    return ptsname(near_end_);
  }

  int near_end_ = posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
  std::string screen_;
  Process process_;
};

}  // namespace

TEST_CASE_FIXTURE(ServedShell, "the REPL takes several lines, switches language, and shows results natively") {
  save("session", R"(.py
def pair(x):  # and its successor
    y = x + 1
    return [x, y, None]

pair(1)
1 / 0
.rb
pair(2).map do |item|
  item.to_s.to_sym
end
.cobol
.js
({ a: [1,
  2] })
process.exit(4)
'unreached'
)");
  const Finished finished = sh("koine repl <session");
  CHECK(finished.out == "[1, 2, None]\n[:\"2\", :\"3\", :\"\"]\n{ a: [ 1, 2 ] }\n");
  CHECK(finished.err == has("ZeroDivisionError"));
  CHECK(finished.err == has("no language '.cobol'"));
  CHECK(finished.status == 4);
  CHECK(sh("echo '(1 +' | koine repl").err == has("SyntaxError"));
}

TEST_CASE_FIXTURE(ServedShell, "in input that was not typed, an empty line ends a block only if the block is over") {
  save("session", R"(class Answer:
    def half(self):
        n = 3

        return n * 7

# Twice that.
    def whole(self): return 2 * self.half()

try:
    1 / 0

except ZeroDivisionError:
    print("caught")

Answer().whole()
)");
  const Finished finished = sh("koine repl -l python <session");
  CHECK(finished.out == "caught\n42\n");
  CHECK(finished.err == "");
}

TEST_CASE_FIXTURE(Shell, "a block with an empty line can be pasted into the REPL") {
  Terminal terminal(*this, "koine repl --engines python");
  terminal.expect("\x1b[?2004h");
  terminal.expect("python> ");
  SUBCASE("where the terminal marks it") {
    terminal.type("\x1b[200~def answer():\r\n\tn = 6\r\r\treturn n * 7007\r\x1b[201~\r");
  }
  SUBCASE("and where it does not") { terminal.type("def answer():\r    n = 6\r\r    return n * 7007\r\r"); }
  terminal.expect("python> ");
  terminal.type("answer()\r");
  terminal.expect("42042");
}

TEST_CASE_FIXTURE(Shell, "a breakpoint leaves the REPL running, and on a terminal its debugger works") {
  save("session", "kept = 6\nbreakpoint()\nkept * 7007\n");
  CHECK(output("koine repl --engines python <session") == has("42042"));

  Terminal terminal(*this, "koine repl --engines python");
  for (const auto& [prompt, keys] :
       {std::pair("python> ", "kept = 6; breakpoint()\n"), std::pair("(Pdb) ", "kept = 7\n"),
        std::pair("(Pdb) ", "c\n"), std::pair("python> ", "kept * 7007\n")}) {
    terminal.expect(prompt);
    terminal.type(keys);
  }
  terminal.expect("49049");
}

TEST_CASE_FIXTURE(Shell, "on a terminal the REPL completes, survives Ctrl-C, colours errors and keeps a history") {
  Terminal terminal(*this, "koine repl -l python");
  const auto enter = [&](const std::string& keys, const std::string& reaction) {
    terminal.expect("python> ");
    terminal.type(keys);
    terminal.expect(reaction);
  };
  enter("précieux = 6 * 7\n", "\n");
  enter("exec('print(8 * 111)\\nwhile True: pass')\n", "888");
  terminal.type("\x03");
  terminal.expect("Interrupted");
  enter("dropped", "dropped");
  terminal.type("\x03");
  enter("préc\t\n", "42");
  enter("1 / 0\n", "\x1b[1;31mZeroDivisionError");
  terminal.expect("python> ");
  terminal.type("\x04");
  CHECK(terminal.wait() == 0);

  Terminal next(*this, "koine repl -l js");
  next.expect("js> ");
  next.type("\x1b[A\n");
  next.expect("Infinity");
}
