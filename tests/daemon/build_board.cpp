#include <doctest/doctest.h>

#include "tests/daemon/client_mirror.h"

using namespace koine::test;

TEST_CASE("the build board runs what is submitted, and its three modules fill in each row") {
  const auto example = project_folder() / "examples/build_board";
  Daemon daemon({"--modules", example / "modules"});
  ClientMirror board(daemon, "board");
  const auto submit = [&](const std::string& name, const std::string& script) {
    daemon.connect().ask("call", {{"path", "runner.submit"}, {"args", {name, {"sh", "-c", script}}}});
    while (board.value["idle"] == true) board.advance();
    while (board.value["idle"] == false) board.advance();
  };
  submit("unit", "echo '12 runs, 30 assertions, 0 failures'");
  submit("unit", "echo '12 runs, 30 assertions, 2 failures'; exit 1");
  submit("unit", "true");
  submit("link", "echo 'error: no main' >&2; echo done >&2; exit 1");

  std::string rows;
  for (const Json& build : board.value["builds"]) {
    rows += build["state"].get<std::string>() + " " + build["summary"].get<std::string>() + ",";
  }
  CHECK(rows == "passed 12/12 tests,failed 10/12 tests,passed ,failed error: no main,");
  CHECK(board.value["trends"]["unit"]["health"] == "flaky");

  const Finished shown = run({.arguments = {"python3", example / "show.py"}, .input = board.value.dump() + "\n"});
  CHECK(shown.out.find("broken   error: no main") != std::string::npos);
}
