#include <csignal>

#include "tests/daemon/cli_support.h"

using namespace koine::test;

namespace {

constexpr const char* three_blocks = R"(# Title

```python
print("first")
```

```js
throw new Error('a <b> & "c" \x1b');
```

```ruby
puts "third"
```
)";

/// Each case's name and its children's tags, as a real XML parser sees them.
std::string cases_in_report(const Shell& shell) {
  return shell.output(R"sh(koine run --engines python -l py <<'END'
from xml.etree.ElementTree import parse
for case in parse("out/report.xml").iter("testcase"):
    print(case.get("name"), *(child.tag for child in case))
END)sh");
}

}  // namespace

TEST_CASE_FIXTURE(ServedShell, "a file's language comes from its ending, --language or its #! line") {
  save("UPPER.PY", "\xEF\xBB\xBFprint('ending')\r\n");
  save("tool", "#!/usr/bin/env node\nconsole.log('shebang')\n");
  save("notes.txt", "# Lines end in CR\rputs 'asked'\r");
  CHECK(output("koine run UPPER.PY tool") == "ending\nshebang\n");
  CHECK(output("koine run -l ruby notes.txt UPPER.PY") == "asked\nending\n");
  CHECK(output("koine run <tool") == "shebang\n");
  CHECK(output("printf '```rb\\nputs 1\\n```\\n' | koine run -l markdown -") == "1\n");
  CHECK(failure(2, "koine run notes.txt") == has("--language"));
}

TEST_CASE_FIXTURE(ServedShell, "nothing runs unless every file can") {
  save("good.js", "shared.ran = true");
  save("latin.md", "caf\xE9\n```python\n1\n'caf\xE9'\n```\n");
  save("wide.py", std::string("\xFF\xFEx\0", 4));
  CHECK(failure(2, "koine run good.js absent.js") == has("cannot read absent.js"));
  CHECK(failure(2, "koine run good.js .") == has("directory"));
  CHECK(failure(2, "koine run good.js latin.md") == has("latin.md:4"));
  CHECK(failure(2, "koine run good.js wide.py") == has("UTF-16"));
  CHECK(failure(2, "koine run good.js --env KOINE_TOKEN") == has("no such variable"));
  CHECK(failure(2, "koine run --junit good.js good.js") == has("would overwrite"));
  CHECK(output("koine keys") == "");
}

TEST_CASE_FIXTURE(Shell, "a block in a language that the daemon runs without is refused, not skipped") {
  save("page.md", three_blocks);
  CHECK(failure(2, "koine run --engines python page.md") == has("page.md:7: the daemon has no language 'js'"));
}

TEST_CASE_FIXTURE(ServedShell, "Markdown runs its blocks in known languages, with the file's line numbers") {
  save("page.md", R"(```JavaScript title="a"
function twice(x) { return 2 * x; }
```
```sh
exit 1
```
```js norun
throw 1;
```
<!--
```js
throw 2;
```
-->
- In a list:

  ~~~{python3}
  print(twice(2))
  ~~~

> ```rb
> puts twice(3)
> raise "here"
> ```
)");
  for (const char* const endings : {"cat", "sed 's/$/\\r/'", "tr '\\n' '\\r'"}) {
    const Finished finished = sh(std::string(endings) + " <page.md >saved.md && koine run saved.md");
    CHECK(finished.status == 1);
    CHECK(finished.out == "4\n6\n");
    CHECK(finished.err == has("RuntimeError: here\n    at saved.md:23"));
  }
}

TEST_CASE_FIXTURE(ServedShell, "arguments and --env reach scripts, also by a #! line") {
  const std::string body = "print(list(koine.args), dict(koine.env))\n";
  save("plain.py", "#!/usr/bin/env koine\n" + body);
  save("bare", "#!/usr/bin/env -S koine -l python --env A=1\n" + body);
  save("verb.py", "#!/usr/bin/env -S koine run\n" + body);
  output("chmod +x plain.py bare verb.py");
  CHECK(output("B=2 koine run -e B plain.py -- '' -k -- '[1]'") == "['', '-k', '--', '[1]'] {'B': '2'}\n");
  CHECK(output("./plain.py --help verb.py") == "['--help', 'verb.py'] {}\n");
  CHECK(output("./bare x") == "['x'] {'A': '1'}\n");
  CHECK(output("./verb.py x -y") == "['x', '-y'] {}\n");
  CHECK(output("koine run verb.py plain.py") == "[] {}\n[] {}\n");
}

TEST_CASE_FIXTURE(ServedShell, "a failure stops the run, unless it is to keep going") {
  save("page.md", three_blocks);
  CHECK(sh("koine run page.md --junit out/report.xml").out == "first\n");
  CHECK(cases_in_report(*this) == "page.md:3 system-out\npage.md:7 failure\npage.md:11 skipped\n");
  const Finished finished = sh("koine run page.md --keep-going --junit out/report.xml");
  CHECK(finished.status == 1);
  CHECK(finished.out == "first\nthird\n");
  CHECK(cases_in_report(*this) == "page.md:3 system-out\npage.md:7 failure\npage.md:11 system-out\n");
  CHECK(output("koine run page.md --json | cut -d , -f 4") ==
        "\"outcome\":\"passed\"\n\"outcome\":\"failed\"\n\"outcome\":\"skipped\"\n");
}

TEST_CASE_FIXTURE(Shell, "a report has only the attributes that junit-10.xsd allows") {
  save("page.md", three_blocks);
  failure(1, "koine run page.md --junit report.xml");
  CHECK(output(R"sh(koine run --engines python -l py <<'END'
import re
from xml.etree.ElementTree import parse
for tag in "testsuites", "testsuite", "testcase", "failure":
    for element in list(parse("report.xml").iter(tag))[:1]:
        assert re.fullmatch(r"\d+\.\d{3}", element.get("time", "0.000"))
        print(tag + ":", *sorted(element.attrib))
END)sh") == R"(testsuites: errors failures tests time
testsuite: errors failures file name skipped tests time
testcase: classname name time
failure: message type
)");
}

TEST_CASE_FIXTURE(Shell, "the command waits until its private daemon has ended, however the script did") {
  const std::string hook = "import atexit, time\natexit.register(lambda: (time.sleep(0.2), print('closed')))\n";
  for (const char* ending : {"pass", "1 / 0", "raise SystemExit(3)"}) {
    CAPTURE(ending);
    save("script.py", hook + ending);
    CHECK(sh("koine run --engines python script.py >log; cat log").out == "closed\n");
  }
}

TEST_CASE_FIXTURE(Shell, "a private daemon ends in order where its output takes no more") {
  save("script.py", "import atexit, os\natexit.register(os.mkdir, 'closed')\nwhile True: print(1)\n");
  CHECK(output("koine run --engines python script.py | head -n 1; echo ${PIPESTATUS[0]}; rmdir closed") == "1\n141\n");
  CHECK(output("koine run --engines python script.py >/dev/full; echo $?; rmdir closed") == "1\n");
}

TEST_CASE_FIXTURE(ServedShell, "exit ends its file, and its status is the command's") {
  save("zero.md", "```py\nraise SystemExit\n```\n```py\nprint('unreached')\n```\n");
  save("five.rb", "puts 'five'; exit 5");
  save("six.js", "console.log('six'); process.exit(6)");
  CHECK(output("koine run zero.md five.rb six.js; echo $?") == "five\n5\n");
  CHECK(output("koine run -k five.rb six.js; echo $?") == "five\nsix\n5\n");
}

TEST_CASE_FIXTURE(Shell, "a private daemon ends as an interpreter does") {
  save("order.py",
       "import atexit, os\natexit.register(print, 'hook')\nprint(1)\nos.system('echo 2')\nprint(input())\n");
  save("timer.js", "setTimeout(() => console.log('timer'), 50)");
  CHECK(output("echo 3 | koine run order.py timer.js") == "1\n2\n3\ntimer\nhook\n");

  save("forever.js", "setInterval(() => {}, 1000)");
  CHECK(output("echo 'process.exit(0)' | koine run -l js forever.js -") == "");
  CHECK(failure(1, "echo 'throw new Error(\"no\")' | koine run -l js forever.js -") == has("<stdin>:1"));
  CHECK(failure(124, "koine run --timeout 0.5 forever.js") == has("timed out"));
  CHECK(failure(9, "echo 'import os; os._exit(9)' | koine run -l py") == "");
}

TEST_CASE_FIXTURE(Shell, "a private daemon starts its modules before the scripts, and stops them after") {
  save("modules/greeter.py", "def greet(name): return 'hello ' + name\ndef on_stop(): print('stopped')\n");
  CHECK(output("koine eval --modules modules -l js 'shared.greeter.greet(\"you\")'") == "hello you\nstopped\n");
}

TEST_CASE_FIXTURE(Shell, "a private daemon ends when its output has nowhere to go") {
  save("endless.rb", "loop { puts 1 }");
  CHECK(output("koine run endless.rb | head -n 1; echo ${PIPESTATUS[0]}") == "1\n141\n");
  CHECK(failure(1, "koine run endless.rb >/dev/full") == has("cannot write the output"));
}

TEST_CASE_FIXTURE(Shell, "a private daemon does not outlive a command that is killed") {
  save("forever.js", "console.log(process.pid, 'started'); setInterval(() => {}, 1000)");
  Process running(command("koine run forever.js"));
  REQUIRE(prints(running, "started"));
  running.signal(SIGKILL);
  // An orphan that nothing reaps keeps its folder there, but not its program.
  const std::string program = "/proc/" + std::to_string(std::stoi(running.out())) + "/exe";
  CHECK(eventually([&] { return !std::filesystem::exists(program); }));
}

TEST_CASE_FIXTURE(Shell, "an exit hook decides the status, and the report agrees") {
  save("test.rb", "require 'minitest/autorun'\nclass T < Minitest::Test\n  def test_it = assert_equal(1, 2)\nend\n");
  const Finished finished = sh("koine run test.rb --junit out/report.xml");
  CHECK(finished.status == 1);
  CHECK(finished.out == has("1 failures"));
  CHECK(cases_in_report(*this) == "test.rb\ntimers, threads and exit hooks failure\n");
  CHECK(sh("echo 'exit 0' | koine run -l ruby test.rb -").status == 1);
  CHECK(sh("koine eval -l ruby 'at_exit { exit 4 }; raise'").status == 4);
}

TEST_CASE_FIXTURE(Shell, "a timeout or a signal still leaves a report, and no daemon") {
  save("spin.py", "import os\nprint(os.getpid(), 'started', flush=True)\nwhile True: pass\n");
  save("next.js", "");
  CHECK(failure(124, "koine run -t 0.2 spin.py next.js --junit out/report.xml") == has("spin.py"));
  CHECK(cases_in_report(*this) == "spin.py failure\nnext.js skipped\n");
  for (const int signal : {SIGINT, SIGTERM}) {
    Process spinning(command("koine run spin.py next.js --keep-going --junit out/report.xml"));
    REQUIRE(prints(spinning, "started"));
    spinning.signal(signal);
    CHECK(spinning.wait() == 128 + signal);
    CHECK_FALSE(std::filesystem::exists("/proc/" + std::to_string(std::stoi(spinning.out()))));
    CHECK(cases_in_report(*this) == "spin.py failure\nnext.js skipped\n");
  }
}
