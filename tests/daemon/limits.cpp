#include <doctest/doctest.h>
#include <sys/resource.h>

#include <thread>

#include "tests/support/daemon.h"

using namespace koine::test;

namespace {

Json python(const std::string& code) { return {{"language", "python"}, {"code", code}}; }

Daemon limited(const std::string& setting, const std::string& value) {
  return Daemon({"--engines", "python", "--" + setting, value});
}

void check_refusal(const Json& error, const std::string& setting) {
  CHECK(error["code"] == -32005);
  CHECK_MESSAGE(error["message"].get<std::string>().find(setting) != std::string::npos, error.dump());
}

}  // namespace

TEST_CASE("an endless line is refused before it ends, and its connection is closed") {
  Daemon daemon = limited("max-message-bytes", "1KiB");
  Client client = daemon.connect();
  client.socket().write_bytes(std::string(2000, 'x'));
  check_refusal(client.next()["error"], "max-message-bytes");
  CHECK_FALSE(client.channel().read().has_value());
}

TEST_CASE("results and captured output are bounded") {
  Daemon daemon = limited("max-result-bytes", "1MiB");
  Client client = daemon.connect();
  for (const char* code :
       {"'x' * 2_000_000", "['x' * 1000] * 1_000_000", "x = [1]\nfor _ in range(99): x = [x, x]\nx"}) {
    check_refusal(client.refused("evaluate", python(code)), "max-result-bytes");
  }
  Json flood = python("while True:\n  try: print('y' * 1000)\n  except Exception: pass");
  flood["output"] = "capture";
  check_refusal(client.refused("evaluate", flood), "max-result-bytes");
  const Json endless = client.eval("python", "iter(lambda: 'z' * 1000, None)");
  check_refusal(client.refused("iterate", {{"target", endless}, {"limit", 1'000'000'000}}), "max-result-bytes");
}

TEST_CASE("integers, nesting and batches are bounded") {
  Daemon daemon({"--engines", "python", "--max-integer-digits", "50", "--max-nesting", "2", "--max-batch", "2"});
  Client client = daemon.connect();
  check_refusal(client.refused("evaluate", python("10 ** 60")), "max-integer-digits");
  check_refusal(client.refused("set", {{"path", "a"}, {"value", Json::parse("[[[1]]]")}}), "max-nesting");
  client.channel().write("[1,2,3]");
  check_refusal(client.next()["error"], "max-batch");
}

TEST_CASE("handles are bounded, and a refused result keeps none") {
  Daemon daemon = limited("max-handles", "3");
  Client client = daemon.connect();
  check_refusal(client.refused("evaluate", python("[object() for _ in range(4)]")), "max-handles");
  CHECK(client.ask("status")["handles"] == 0);
  CHECK(client.eval("python", "[object() for _ in range(3)]").size() == 3);
}

TEST_CASE("connections are bounded") {
  Daemon daemon = limited("max-connections", "1");
  Client first = daemon.connect();
  first.ask("ping");
  check_refusal(daemon.connect().next()["error"], "max-connections");
}

TEST_CASE("workspaces that hold a thread are bounded, and the rest still use the registry") {
  Daemon daemon = limited("max-workspace-threads", "1");
  Client first = daemon.connect();
  Client second = daemon.connect();
  first.run("python", "shared.n = 1");
  check_refusal(second.refused("evaluate", python("1")), "max-workspace-threads");
  CHECK(second.ask("get", {{"path", "n"}}) == 1);
  first.hang_up();
  CHECK(eventually([&] { return second.reply(second.send("evaluate", python("1"))).contains("result"); }));
}

TEST_CASE("named workspaces are bounded") {
  Daemon daemon = limited("max-named-workspaces", "1");
  Client client = daemon.connect();
  client.ask("has", {{"workspace", "one"}});
  check_refusal(client.refused("has", {{"workspace", "two"}}), "max-named-workspaces");
}

TEST_CASE("a client that does not read makes its own requests wait, and nobody else's") {
  Daemon daemon = limited("max-unsent-bytes", "1MiB");
  Client deaf = daemon.connect();
  Json big = python("runs = globals().get('runs', 0) + 1; 'x' * 500_000");
  big["workspace"] = "common";
  std::int64_t last = 0;
  std::string requests;
  for (; last < 50; ++last)
    requests += Json{{"jsonrpc", "2.0"}, {"id", last}, {"method", "evaluate"}, {"params", big}}.dump() + "\n";
  deaf.socket().write_bytes(requests);
  Client other = daemon.connect();
  REQUIRE(eventually([&] { return other.ask("status")["queued"] > 0; }));
  CHECK(other.eval("python", "runs", {{"workspace", "common"}}) < 10);
  for (std::int64_t id = 0; id < last; ++id) REQUIRE(deaf.reply(id).contains("result"));
}

TEST_CASE("streamed output makes its script wait for the client") {
  Daemon daemon({"--engines", "python"});
  Client deaf = daemon.connect();
  Json flood = python("for n in range(10 ** 9): shared.lines = n; print('x' * 100_000)");
  flood.update({{"output", "stream"}, {"timeout_ms", 1000}});
  deaf.send("evaluate", flood);
  Client other = daemon.connect();
  REQUIRE(eventually(
      [&] { return other.ask("has", {{"path", "lines"}}) == true && other.ask("status")["running"].empty(); }));
  CHECK(other.ask("get", {{"path", "lines"}}) < 30);
}

TEST_CASE("a flood of requests is read no faster than it is answered") {
  Daemon daemon = limited("max-queued-requests", "10");
  Client client = daemon.connect();
  Client other = daemon.connect();
  client.send("evaluate", python("import time\nwhile 'go' not in shared: time.sleep(0.005)"));
  constexpr int count = 20'000;
  const std::jthread writer([&] {
    for (int sent = 0; sent < count; ++sent) client.notify("has", {{"path", "x"}});
    client.channel().write(R"({"jsonrpc":"2.0","id":99,"method":"has"})");
  });
  REQUIRE(eventually([&] { return other.ask("status")["queued"] >= 9; }));
  CHECK(other.ask("status")["queued"] < 2000);
  other.ask("set", {{"path", "go"}, {"value", true}});
  CHECK(client.reply(99)["result"] == true);
}

TEST_CASE("out of descriptors, new clients wait and old ones are served") {
  Daemon daemon({"--engines", "python"});
  Client first = daemon.connect();
  first.run("python", "1");
  const rlimit few{.rlim_cur = 40, .rlim_max = 40};
  REQUIRE(prlimit(daemon.process().pid(), RLIMIT_NOFILE, &few, nullptr) == 0);
  std::vector<Client> crowd;
  while (crowd.size() < 60) crowd.push_back(daemon.connect());
  CHECK(eventually([&] { return daemon.log().find("new clients must wait") != std::string::npos; }));
  for (int round = 0; round < 5; ++round) CHECK(first.eval("python", "2") == 2);
  crowd.erase(crowd.begin(), crowd.end() - 1);
  CHECK(crowd.back().ask("ping") == "pong");
}
