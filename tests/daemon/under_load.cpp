// What the quick ways of serving requests must leave as it is.
#include <doctest/doctest.h>

#include "tests/support/daemon.h"

using namespace koine::test;

namespace {

struct Busy {
  /// In one write. Their ids count from `first`.
  void pipeline(const std::vector<std::pair<std::string, Json>>& requests, int first = 1000) {
    std::string bytes;
    for (const auto& [method, params] : requests)
      bytes += Json{{"jsonrpc", "2.0"}, {"id", first++}, {"method", method}, {"params", params}}.dump() + "\n";
    REQUIRE(client.socket().write_bytes(bytes));
  }
  void get_read_directly() {
    for (int round = 0; round < 20; ++round) client.eval("python", "0");
  }
  static std::pair<std::string, Json> python(const std::string& code) {
    return {"evaluate", {{"language", "python"}, {"code", code}}};
  }

  Daemon daemon;
  Client client = daemon.connect();
};

}  // namespace

TEST_CASE_FIXTURE(Busy, "a plain get or set keeps its place behind a running request") {
  client.ask("set", {{"path", "x"}, {"value", 0}});
  pipeline({python("import time; time.sleep(0.05); shared.x += 1"),
            {"get", {{"path", "x"}}},
            {"set", {{"path", "x"}, {"value", 10}}},
            python("shared.x")});
  CHECK(client.reply(1001)["result"] == 1);
  CHECK(client.reply(1003)["result"] == 10);
}

TEST_CASE_FIXTURE(Busy, "a plain set is heard above, at and under its place, and from a map on its way") {
  Client writer = daemon.connect();
  for (const char* observe : {"shared, 'a'", "shared, 'a.b'", "shared, 'a.b.c'", "shared.a, 'b'"}) {
    INFO(observe);
    writer.ask("set", {{"path", "a"}, {"value", {{"b", {{"c", 1}}}}}});
    client.run("python", std::string("heard = []; observer = koine.observe(") + observe + ", heard.append)");
    writer.ask("set", {{"path", "a.b"}, {"value", {{"c", 2}}}});
    writer.ask("set", {{"path", "elsewhere"}, {"value", 3}});
    CHECK(client.eval("python", "observer.cancel(); len(heard)") == 1);
  }
}

TEST_CASE_FIXTURE(Busy, "a plain set over another reads its tags, and refuses what the first would") {
  const Json tagged{{"data", {{"$k", "bytes"}, {"value", "AAE="}}}, {"pairs", {{"$k", "map"}, {"value", {{1, 2}}}}}};
  for (const Json& value : {Json(0), tagged, Json(std::string(9000, '"')), tagged}) {
    client.ask("set", {{"path", "x"}, {"value", value}});
    CHECK(client.ask("get", {{"path", "x"}}) == value);
  }
  const Json twice{{"$k", "map"}, {"value", {{1, 2}, {1, 3}}}};
  CHECK(client.refused("set", {{"path", "x"}, {"value", twice}}).dump().find("twice") != std::string::npos);
  CHECK(client.eval("python", "shared.x.data == b'\\0\\1' and shared.x.pairs[1]") == 2);
}

TEST_CASE_FIXTURE(Busy, "a get or set of more than plain data still has its workspace") {
  client.run("js", "shared.box = { later: Promise.resolve(5), point: new (class { x = 1 })(), bad: '\\ud800' }");
  Client other = daemon.connect();
  CHECK(other.ask("get", {{"path", "box.later"}}) == 5);
  const Json point = other.ask("get", {{"path", "box.point"}});
  other.ask("set", {{"path", "again"}, {"value", {point}}});
  other.ask("set", {{"path", "box.point.x"}, {"value", 7}});
  CHECK(other.ask("get", {{"path", "again.0.x"}}) == 7);
  CHECK(other.refused("get", {{"path", "box.bad"}})["message"].get<std::string>().find("surrogate") !=
        std::string::npos);
}

TEST_CASE_FIXTURE(Busy, "a long pipeline is answered in order, past a slow request and a half-close") {
  client.run("python", "import itertools, time; counter = itertools.count()");
  get_read_directly();
  std::vector requests(500, python("next(counter)"));
  requests[100] = python("time.sleep(0.03); next(counter)");
  pipeline(requests);
  client.socket().half_close();
  for (int index = 0; index < 500; ++index)
    REQUIRE(client.next() == Json{{"jsonrpc", "2.0"}, {"id", 1000 + index}, {"result", index}});
  CHECK(!client.channel().read());
}

TEST_CASE_FIXTURE(Busy, "a cancel at the end of a pipeline stops the request at its start") {
  get_read_directly();
  std::vector requests(40, python("1"));
  requests.front() = python("while True: pass");
  requests.back() = {"cancel", {{"id", 1000}}};
  pipeline(requests);
  CHECK(client.reply(1000)["error"]["data"]["stopped"] == true);
  CHECK(client.reply(1038)["result"] == 1);
}

TEST_CASE_FIXTURE(Busy, "each request has its own deadline, whichever came before it") {
  const auto sleeping = [](const char* workspace, int timeout_ms) {
    auto request = python("import time; time.sleep(60)");
    request.second.update({{"workspace", workspace}, {"timeout_ms", timeout_ms}});
    return request;
  };
  client.eval("python", "1", {{"timeout_ms", 5000}});
  pipeline({sleeping("a", 50'000), sleeping("b", 300), sleeping("a", 30), sleeping("c", 0)});
  for (const int id : {1002, 1001}) CHECK(client.reply(id)["error"]["code"] == -32001);
  pipeline({sleeping("c", 30)}, 2000);
  CHECK(client.reply(2000)["error"]["code"] == -32001);
  for (const int id : {1000, 1003}) CHECK(client.ask("cancel", {{"id", id}}) == true);
}

TEST_CASE_FIXTURE(Busy, "a named workspace's request keeps its deadline after its client has gone") {
  client.send("evaluate", {{"language", "js"}, {"code", "for (;;);"}, {"workspace", "w"}, {"timeout_ms", 200}});
  client.ask("ping");
  client.hang_up();
  CHECK(daemon.connect().eval("js", "1", {{"workspace", "w"}}) == 1);
}

TEST_CASE("a client that never pauses does not keep the pool's only thread from another") {
  Daemon daemon({"--max-pool-threads", "1"});
  Client owner = daemon.connect();
  owner.run("python", "seen = []; shared.note = seen.append; shared.count = seen.__len__");
  Client chatty = daemon.connect();
  Client other = daemon.connect();
  for (int round = 0; round < 20; ++round) chatty.ask("call", {{"path", "count"}});
  other.send("call", {{"path", "note"}, {"args", {1}}});
  int rounds = 0;
  while (rounds < 20'000 && chatty.ask("call", {{"path", "count"}}) == 0) ++rounds;
  CHECK(rounds < 20'000);
}
