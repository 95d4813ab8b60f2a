#include <doctest/doctest.h>

#include <array>
#include <list>

#include "tests/daemon/client_mirror.h"

using namespace koine::test;

namespace {

struct Writer {
  const char* language;
  const char* script;
  const char* function;
};

constexpr std::array<Writer, 3> writers{{{"js", "random_edits.js", "editInJs"},
                                         {"python", "random_edits.py", "edit_in_python"},
                                         {"ruby", "random_edits.rb", "edit_in_ruby"}}};
constexpr int edits_a_round = 60;

/// Has all the writers edit at once, each in its own workspace, and runs `meanwhile`.
void race(Client& client, int seed, const std::function<void()>& meanwhile) {
  std::vector<std::int64_t> requests;
  requests.reserve(writers.size());
  for (const auto& [language, script, function] : writers) {
    requests.push_back(client.send(
        "call",
        {{"workspace", language}, {"language", language}, {"path", function}, {"args", {seed, edits_a_round}}}));
  }
  meanwhile();
  for (const auto request : requests) {
    const Json reply = client.reply(request);
    REQUIRE_MESSAGE(reply.contains("result"), reply.dump());
    CHECK(reply["result"].get<int>() > edits_a_round / 2);
  }
}

}  // namespace

TEST_CASE("mirrors equal the daemon after random edits from three languages at once") {
  Daemon daemon;
  Client client = daemon.connect();
  for (const auto& [language, script, function] : writers) {
    client.run(language, read_file(project_folder() / "tests/daemon/scripts" / script), {{"workspace", language}});
  }
  std::list<ClientMirror> mirrors;
  for (const char* path : {"", "doc", "doc.a", "doc.a.0", "doc.b.c", "doc.c.1.a"}) mirrors.emplace_back(daemon, path);

  int changes = 0;
  for (int seed = 1; seed <= 25; ++seed) {
    CAPTURE(seed);
    client.ask("set", {{"path", "doc"}, {"value", Json::parse(R"({"a": [1, [2]], "b": {"c": []}, "c": [{}, {}]})")}});
    std::optional<ClientMirror> latecomer;
    race(client, seed, [&] {
      latecomer.emplace(daemon, "doc");
      CHECK(std::next(mirrors.begin(), seed % std::ssize(mirrors))->reconnect(daemon));
    });
    for (ClientMirror& mirror : mirrors) {
      CAPTURE(mirror.path);
      changes += mirror.drain();
      const Json reply = client.reply(client.send("get", {{"path", mirror.path}}));
      REQUIRE(exactly(mirror.value) == exactly(reply.value("result", Json())));
    }
    latecomer->drain();
    REQUIRE(exactly(latecomer->value) == exactly(client.ask("get", {{"path", "doc"}})));
  }
  CHECK(changes > 1000);
}
