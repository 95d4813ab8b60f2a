#include <doctest/doctest.h>

#include <list>

#include "tests/daemon/client_mirror.h"

using namespace koine::test;

namespace {

struct Bounded {
  Daemon daemon{{"--engines", "python", "--max-unsent-bytes", "4MiB"}};
  Client writer = daemon.connect();
};

}  // namespace

TEST_CASE_FIXTURE(Bounded, "stalled subscribers share one bound, and one that reads is left alone") {
  std::list<Client> stalled;
  for (int count = 0; count < 20; ++count) stalled.emplace_back(daemon.connect()).ask("subscribe", {{"name", "e"}});
  writer.ask("subscribe", {{"name", "e"}});
  for (int round = 0; round < 30; ++round) {
    writer.run("python", "for n in range(10): koine.emit('e', [n, 'x' * 10_000])");
    for (int n = 0; n < 10; ++n) REQUIRE(writer.incoming("event")["params"]["payload"][0] == n);
  }
  // Each is sent 3 MB, which is less than its own limit.
  CHECK(eventually([&] { return writer.ask("status")["connections"] <= 7; }));
  CHECK(writer.ask("status")["connections"] > 1);
  CHECK(daemon.log().find("all clients' events") != std::string::npos);
}

TEST_CASE_FIXTURE(Bounded, "stalled watchers of different paths share one bound, and all catch up") {
  std::list<ClientMirror> mirrors;
  for (int count = 0; count < 20; ++count) mirrors.emplace_back(daemon, "text" + std::to_string(count));
  writer.run("python", "for n in range(100):\n  for key in range(20): shared[f'text{key}'] = f'{n:10000}'");
  int changes = 0;
  for (ClientMirror& mirror : mirrors) {
    for (; mirror.value != std::string(9998, ' ') + "99"; ++changes) mirror.advance();
  }
  // Each has 20 kB, and the sockets hold some too.
  CHECK(changes < 1000);
}

TEST_CASE_FIXTURE(Bounded, "a large map with integer keys is not sent anew for each of many inserts") {
  writer.run("python", "shared.doc = {'table': {n: n for n in range(3000)}}");
  ClientMirror mirror(daemon, "doc");
  const std::string inserts = "for n in range(3000, 6000): shared.doc.table[n] = n";
  writer.run("python", "shared.doc.table[0] = 1");
  CHECK(mirror.advance()[0]["path"] == "/table");

  SUBCASE("for another client") {
    writer.run("python", inserts);
    int changes = 0;
    for (; mirror.value["table"]["value"].size() < 6000; ++changes) mirror.advance();
    CHECK(changes < 1000);
  }
  SUBCASE("and the writer has it before its reply") {
    const auto own = mirror.client.send("evaluate", {{"language", "python"}, {"code", inserts}});
    for (Json message; (message = mirror.client.next()).value("id", 0) != own;) mirror.apply(message);
  }
  CHECK(mirror.value == writer.ask("get", {{"path", "doc"}}));
}

TEST_CASE_FIXTURE(Bounded, "each of many cursors resumes with its own changes, once its value holds no handle") {
  writer.run("python", "for key in range(20): shared[f'log{key}'] = []");
  std::list<ClientMirror> mirrors;
  for (int count = 0; count < 20; ++count) mirrors.emplace_back(daemon, "log" + std::to_string(count));
  writer.run("python", "shared.log0.append(print); shared.log0.pop()");
  mirrors.front().drain();
  for (ClientMirror& mirror : mirrors) mirror.client.hang_up();
  writer.run("python", "for n in range(5):\n  for key in range(20): shared[f'log{key}'].append([key, n])");
  for (ClientMirror& mirror : mirrors) {
    CHECK(mirror.reconnect(daemon));
    CHECK(mirror.drain() == 5);
    CHECK(mirror.value == writer.ask("get", {{"path", mirror.path}}));
  }
}
