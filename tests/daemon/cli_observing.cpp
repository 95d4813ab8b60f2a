#include <csignal>

#include "tests/daemon/cli_support.h"

using namespace koine::test;

TEST_CASE_FIXTURE(ServedShell, "watch prints each state, until the daemon goes") {
  Process values(command("koine watch job"));
  Process patches(command("koine watch job --patches"));
  REQUIRE((prints(values, "null") && prints(patches, "null")));
  output("koine set job '{\"steps\": []}' && koine eval -l js 'shared.job.steps.push(1); delete shared.job'");
  CHECK(prints(values, "null\n{\"steps\":[]}\n{\"steps\":[1]}\nnull\n"));
  CHECK(prints(patches, "\"path\":\"/steps/"));
  daemon.process().signal(SIGTERM);
  CHECK(values.wait() == 69);
}

TEST_CASE_FIXTURE(ServedShell, "wait ends when the value is there") {
  Process waiting(command("koine wait job '{\"a\": 1, \"b\": [true]}'"));
  output("koine set job '{\"b\": [true], \"a\": \"1\"}'");
  CHECK(failure(124, "koine wait job.a 1 --timeout 0.3") == has("timed out"));
  CHECK(waiting.running());
  output("koine set job.a 1");
  CHECK(waiting.wait() == 0);
  CHECK(output("koine wait job.absent null") == "");
}
