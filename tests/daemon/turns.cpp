#include <doctest/doctest.h>

#include <ranges>

#include "tests/support/daemon.h"

using namespace koine::test;

namespace {

Json callback(int id) { return {{"$k", "callback"}, {"id", id}}; }

struct Talk {
  std::int64_t call(const std::string& language, const std::string& name, int id) {
    return client.send("call", {{"language", language}, {"path", name}, {"args", {callback(id)}}});
  }
  void answer(const Json& asked, const Json& result) {
    client.channel().write(Json{{"jsonrpc", "2.0"}, {"id", asked["id"]}, {"result", result}}.dump());
  }
  void define() {
    client.run("python", "def py(ask): return ask() + 1");
    client.run("js", "function js(ask) { return ask() + 1 }");
    client.run("ruby", "def rb(ask) = ask.call + 1");
  }

  Daemon daemon;
  Client client = daemon.connect();
};

const std::vector<std::pair<std::string, std::string>> functions{{"python", "py"}, {"js", "js"}, {"ruby", "rb"}};

}  // namespace

TEST_CASE_FIXTURE(Talk, "many calls that wait for their callbacks at once all succeed") {
  define();
  constexpr int calls = 1200;
  std::vector<std::int64_t> sent;
  std::vector<Json> asked;
  for (int index = 0; index < calls; ++index) {
    const auto& [language, name] = functions[index % functions.size()];
    sent.push_back(call(language, name, index));
  }
  while (asked.size() < calls) asked.push_back(client.incoming("callback"));
  for (const Json& one : asked) answer(one, one["params"]["id"]);
  for (int index = 0; index < calls; ++index) REQUIRE(client.reply(sent[index])["result"] == index + 1);
}

TEST_CASE_FIXTURE(Talk, "a call whose callback is answered does not wait for a later one's") {
  define();
  for (const auto& [language, name] : functions) {
    const auto quick = call(language, name, 1);
    const Json first = client.incoming("callback");
    const auto slow = call(language, name, 2);
    const Json second = client.incoming("callback");
    answer(first, 10);
    CHECK(client.reply(quick)["result"] == 11);
    answer(second, 20);
    CHECK(client.reply(slow)["result"] == 21);
  }
}

TEST_CASE_FIXTURE(Talk, "calls that hold one lock across their callbacks both finish") {
  client.run("python", "import threading\nlock = threading.RLock()\ndef locked(ask):\n  with lock: return ask()");
  const auto first = call("python", "locked", 1);
  const Json asked = client.incoming("callback");
  const auto second = call("python", "locked", 2);
  REQUIRE(eventually([&] { return client.ask("status")["running"].size() == 2; }));
  answer(asked, 1);
  answer(client.incoming("callback"), 2);
  CHECK(client.reply(first)["result"] == 1);
  CHECK(client.reply(second)["result"] == 2);
}

TEST_CASE_FIXTURE(Talk, "a request made during a callback runs on the workspace's thread") {
  client.run("python", "import sqlite3, asyncio; db = sqlite3.connect(':memory:')");
  for (const auto& [language, code] : std::vector<std::pair<std::string, std::string>>{
           {"python", "ask()"},
           {"python", "await asyncio.sleep(0.01)\nask()"},
           {"js", "await null; ask()"},
           {"js", "await new Promise(done => setTimeout(() => done(ask()), 5))"}}) {
    CAPTURE(code);
    const auto sent =
        client.send("evaluate", {{"language", language}, {"code", code}, {"bindings", {{"ask", callback(1)}}}});
    const Json asked = client.incoming("callback");
    CHECK(client.eval("python", "db.execute('select 7').fetchone()[0]") == 7);
    answer(asked, 1);
    CHECK(client.reply(sent)["result"] == 1);
  }
}

TEST_CASE_FIXTURE(Talk, "a client may make requests in a callback that a script's thread made") {
  const auto sent = client.send(
      "evaluate",
      {{"language", "ruby"}, {"code", "Thread.new { ask.call }.value"}, {"bindings", {{"ask", callback(1)}}}});
  const Json asked = client.incoming("callback");
  CHECK(client.eval("python", "6 * 7") == 42);
  answer(asked, 1);
  CHECK(client.reply(sent)["result"] == 1);
}

TEST_CASE_FIXTURE(Talk, "requests and callbacks nest deeply") {
  client.run("python", "pass", {{"bindings", {{"ask", callback(1)}}}});
  std::vector<std::pair<std::int64_t, Json>> levels;
  while (levels.size() < 100) {
    const auto sent = client.send("evaluate", {{"language", "python"}, {"code", "ask() + 1"}});
    levels.emplace_back(sent, client.incoming("callback"));
  }
  Json depth = 0;
  for (const auto& [sent, asked] : std::views::reverse(levels)) {
    answer(asked, depth);
    depth = client.reply(sent)["result"];
  }
  CHECK(depth == 100);
}

TEST_CASE_FIXTURE(Talk, "requests go on after those that stepped aside are cancelled") {
  define();
  std::vector<std::int64_t> sent;
  for (const auto& [language, name] : functions) {
    sent.push_back(call(language, name, 1));
    client.incoming("callback");
  }
  for (const auto id : sent) {
    client.ask("cancel", {{"id", id}});
    CHECK(client.reply(id)["error"]["data"]["stopped"] == true);
  }
  CHECK(client.eval("python", "1 + 1") == 2);
}
