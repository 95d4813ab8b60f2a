#include <csignal>

#include "tests/daemon/cli_support.h"

using namespace koine::test;

TEST_CASE_FIXTURE(Shell, "wrong usage is status 2, and names the mistake") {
  CHECK(failure(2, "koine") == has("Commands:"));
  CHECK(failure(2, "koine evaluate 1") == has("'evaluate' is no command"));
  CHECK(failure(2, "koine eval 1") == has("needs a language"));
  CHECK(failure(2, "koine eval -l js") == has("an operand is missing"));
  CHECK(failure(2, "koine eval -l cobol 1") == has("cobol"));
  CHECK(failure(2, "koine get a b") == has("'b' is one too many"));
  CHECK(failure(2, "koine get --junit x") == has("no option --junit"));
  CHECK(failure(2, "koine wait a 1 --timeout soon") == has("'soon'"));
  CHECK(failure(2, "koine wait a 1 --timeout nan") == has("'nan'"));
  CHECK(failure(2, "koine get --connect nowhere") == has("'nowhere'"));
  CHECK(failure(2, "koine get --connect tcp:127.0.0.1:1") == has("needs a token"));
  CHECK(failure(2, "koine eval -l js 1 --private --connect unix:x") == has("--connect does not go with"));
  CHECK(failure(2, "koine set a '{\"b\": '") == has("starts as JSON"));
  CHECK(failure(2, "koine set a \"$(printf '%.0s[' {1..9000})\"") == has("too deeply"));
}

TEST_CASE_FIXTURE(Shell, "help, the version and completions need no daemon") {
  CHECK(output("koine --help") == has("Exit status:"));
  CHECK(output("koine run --help") == has("--keep-going"));
  CHECK(output("koine help wait") == output("koine wait -h"));
  CHECK(output("koine --version") == has("koine 0."));
  const std::string completing = "source <(koine completions bash); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _koine; ";
  CHECK(output("COMP_WORDS=(koine wa); " + completing + "echo ${COMPREPLY[@]}") == "watch wait\n");
  CHECK(output("COMP_WORDS=(koine run --k); " + completing + "echo ${COMPREPLY[@]}") == "--keep-going\n");
  CHECK(output("COMP_WORDS=(koine workspace c); " + completing + "echo ${COMPREPLY[@]}") == "close cancel\n");
}

TEST_CASE_FIXTURE(Shell, "with no daemon, only scripts run, and only where no address was given") {
  CHECK(failure(69, "koine status") == has("no daemon at unix:"));
  CHECK(failure(69, "koine eval -l js 1 --connect unix:absent") == has("unix:absent"));
  CHECK(failure(69, "KOINE_ADDRESS=unix:absent koine eval -l js 1") == has("unix:absent"));
  CHECK(output("KOINE_ADDRESS=unix:absent koine eval --private -l js '6 * 7'") == "42\n");
  CHECK(failure(0, "koine eval -w lab -l js 1") == has("the workspace ends with this command"));
  CHECK(output("COLOUR=teal koine eval -l python 'import os; os.environ[\"COLOUR\"] + os.getcwd()'") ==
        "teal" + std::filesystem::canonical(folder.path()).string() + '\n');
  CHECK(output("koine eval --json -l python 'import os; print(1); os.system(\"echo 2\")'") == "0\n");
}

TEST_CASE_FIXTURE(ServedShell, "eval prints output, and then the value") {
  CHECK(output("koine eval -l py 'print(\"é\"); \"text\"'") == "é\ntext\n");
  CHECK(output("koine eval -l py 'x = 1'") == "");
  CHECK(output("koine eval -l py '[2 ** 70, 2.0, None, float(\"inf\")]'") ==
        "[1180591620717411303424,2.0,null,Infinity]\n");
  CHECK(output("koine eval -l py 'range(3)'") == "range(0, 3)\n");
  CHECK(output("koine eval -l js --json 'console.log(1); \"a\"'") == "\"a\"\n");
  CHECK(output("koine -l rb eval -- '-Math::PI.floor'") == "-3\n");
  CHECK(output("echo '1 + 2' | koine eval -l js -") == "3\n");
  CHECK(output("koine eval -l js -e A=b=c 'koine.env.A + koine.args[0]' -- --help") == "b=c--help\n");
  CHECK(failure(1, "koine eval -l js 'null.x'") == has("TypeError"));
  CHECK(Json::parse(failure(1, "koine eval --json -l py '1 / 0'"))["data"]["type"] == "ZeroDivisionError");
  CHECK(failure(7, "koine eval -l rb 'exit 7'") == "");
  CHECK(failure(2, "koine eval -l js $'\"\\xff\"'") == has("UTF-8"));
  CHECK(failure(1, "koine eval -l js 1 >/dev/full") == has("cannot write"));
  CHECK(failure(124, "koine eval -l js --timeout 0.1 'for (;;);'") == has("koine:"));
  CHECK(output("koine eval -l py 'while True: print(1)' | head -n 1") == "1\n");
}

TEST_CASE_FIXTURE(ServedShell, "typed values arrive exactly") {
  const auto round_trip = [&](const std::string& words) {
    return output("koine set v " + words + " && koine get v --json");
  };
  CHECK(round_trip("-5") == "-5\n");
  CHECK(round_trip("007") == "\"007\"\n");
  CHECK(round_trip("status") == "\"status\"\n");
  CHECK(round_trip("''") == "\"\"\n");
  CHECK(round_trip("--string true") == "\"true\"\n");
  CHECK(round_trip("'[[11]]'") == "[[11]]\n");
  CHECK(round_trip("- <<<'{\"z\": 1e2, \"a\": {}}'") == "{\"z\":100.0,\"a\":{}}\n");
  CHECK(round_trip(R"('["\"99999999999999999999", 9007199254740991, -9007199254740993]')") ==
        R"(["\"99999999999999999999",9007199254740991,{"$k":"int","value":"-9007199254740993"}])"
        "\n");
  const std::string huge(400, '9');
  CHECK(output("koine set v " + huge + " && koine get v") == huge + '\n');
  CHECK(output("koine set '[\"m\", \"a.b\"]' 1 && koine keys m") == "a.b\n");
  CHECK(failure(1, "koine get m.absent") == has("absent"));
}

TEST_CASE_FIXTURE(ServedShell, "a named workspace lasts from one command to the next") {
  output("koine eval -w lab -l py 'def scale(items, by=1): return [item * by for item in items]'");
  CHECK(output("koine call -w lab -l py scale '[1, 2]' --kwarg by=3") == "[3,6]\n");
  CHECK(output("koine keys -w lab -l py") == has("scale\n"));
  CHECK(output("koine get -w lab -l py scale") == has("<function scale"));
  CHECK(Json::parse(output("koine status --json"))["handles"] == 0);
  CHECK(output("koine status") == has("engines: js "));
  CHECK(failure(1, "koine call -l py scale '[]'") == has("scale"));
}

TEST_CASE_FIXTURE(ServedShell, "an interrupt cancels the work of a named workspace") {
  Process spinning(command("koine eval -w lab -l js 'kept = 1; console.log(\"started\"); for (;;);'"));
  REQUIRE(prints(spinning, "started"));
  spinning.signal(SIGINT);
  CHECK(spinning.wait() == 130);
  CHECK(output("koine eval -w lab -l js kept") == "1\n");
}
