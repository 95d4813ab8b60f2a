// A writer's own thread sends what very many clients are to hear, and none of them may notice.
#include <doctest/doctest.h>

#include "tests/support/daemon.h"

using namespace koine::test;

namespace {

struct Audience {
  Audience() {
    writer.run("python", "import threading; shared.gate = gate = threading.Event()");
    while (watchers.size() < 150) {
      Client& watcher = watchers.emplace_back(daemon.connect());
      watcher.ask("observe", {{"path", "score"}});
      watcher.ask("subscribe", {{"name", "goal"}});
    }
    // Requests in quick succession have the writer read directly.
    for (int count = 0; count < 5; ++count) writer.run("python", "pass");
  }

  void check_all_see(const Json& score) {
    for (Client& watcher : watchers) REQUIRE(watcher.next()["params"]["patch"][0]["value"] == score);
  }

  Daemon daemon{{"--engines", "python"}};
  Client writer = daemon.connect();
  std::vector<Client> watchers;
};

}  // namespace

TEST_CASE_FIXTURE(Audience, "many clients hear each change and event, of any size") {
  for (const std::size_t size : {1, 600, 2, 3, 300'000, 4}) {
    const std::string text(size, 'x');
    writer.ask("set", {{"path", "score"}, {"value", text}});
    writer.ask("emit", {{"name", "goal"}, {"payload", size}});
    check_all_see(text);
    for (Client& watcher : watchers) REQUIRE(watcher.next()["params"]["payload"] == size);
  }
}

TEST_CASE_FIXTURE(Audience, "many clients hear a writer that does not wait, and then leaves, in order") {
  for (int score = 0; score < 40; ++score) writer.send("set", {{"path", "score"}, {"value", score}});
  writer.ask("set", {{"path", "score"}, {"value", 40}});
  writer.hang_up();
  for (int score = 0; score <= 40; ++score) check_all_see(score);
}

TEST_CASE_FIXTURE(Audience, "many clients hear a script's writes while it still runs") {
  const char* const code = "for score in (1, 2): shared.score = score; assert gate.wait(60); gate.clear()";
  const auto running = writer.send("evaluate", {{"language", "python"}, {"code", code}});
  for (const int score : {1, 2}) {
    check_all_see(score);
    watchers.front().notify("call", {{"path", "gate.set"}});
  }
  CHECK(writer.reply(running).contains("result"));
}
