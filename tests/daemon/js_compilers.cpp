// V8 compiles on other threads, and mostly finishes while nobody is in JavaScript.
#include <doctest/doctest.h>

#include <thread>

#include "tests/daemon/cli_support.h"

using namespace koine::test;

namespace {

constexpr const char* hot_function = R"(
  require('v8').setFlagsFromString('--allow-natives-syntax');
  const statusOf = new Function('f', 'return %GetOptimizationStatus(f)');
  const hot = (n) => n + 1;
  shared.hot = hot;
  shared.isOptimised = () => (statusOf(hot) & 8) !== 0;
)";

}  // namespace

TEST_CASE("a function that only short requests call is optimised, on whichever threads they run") {
  Daemon daemon{{"--engines", "js"}};
  Client owner = daemon.connect();
  owner.run("js", hot_function);
  for (int count = 0; count < 60; ++count) {
    Client client = daemon.connect();
    client.run("js", "0");
    for (int call = 0; call < 15; ++call) client.ask("call", {{"path", "hot"}, {"args", {call}}});
  }
  // Fewer looks than `eventually` takes, which would make another function hot and so bring this one's code in too.
  bool is_optimised = false;
  for (int look = 0; look < 100 && !is_optimised; ++look) {
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    is_optimised = owner.ask("call", {{"path", "isOptimised"}});
  }
  CHECK(is_optimised);
}

TEST_CASE_FIXTURE(Shell, "a Node with no compilers runs scripts") {
  save("sum.js", "console.log(1 + 1)");
  CHECK(sh("NODE_OPTIONS=--jitless koine run --engines js sum.js").out == "2\n");
}
