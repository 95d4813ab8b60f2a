// JSON-RPC itself, handles, batches and callbacks.
#include <doctest/doctest.h>

#include "tests/support/daemon.h"

using namespace koine::test;

namespace {

Daemon& shared_daemon() {
  static Daemon daemon;
  return daemon;
}

struct Wire {
  Json exchange(const std::string& message) {
    client.channel().write(message);
    return client.next();
  }
  Client client = shared_daemon().connect();
};

Json request(const Json& id, const std::string& method, const Json& params = Json::object()) {
  return {{"jsonrpc", "2.0"}, {"id", id}, {"method", method}, {"params", params}};
}

Json code(const std::string& language, const std::string& text) { return {{"language", language}, {"code", text}}; }

Json result_of(const Json& id) { return {{"$k", "result"}, {"of", id}}; }

Json asking(const std::string& language, const std::string& text) {
  Json params = code(language, text);
  params["bindings"] = {{"ask", {{"$k", "callback"}, {"id", "mine"}}}};
  return params;
}

void answer(Client& client, const Json& callback, const char* member, const Json& payload) {
  client.channel().write(Json{{"jsonrpc", "2.0"}, {"id", callback["id"]}, {member, payload}}.dump());
}

}  // namespace

TEST_CASE_FIXTURE(Wire, "a bad message gets its error, and the connection lives") {
  const std::vector<std::pair<std::string, int>> cases{
      {"{", -32700}, {"\"\xC3\x28\"", -32700}, {"[]", -32600}, {"7", -32600}, {R"({"method":"ping"})", -32600}};
  for (const auto& [message, expected] : cases) {
    const Json reply = exchange(message);
    CHECK(Json{reply["id"], reply["error"]["code"]} == Json{nullptr, expected});
  }
  CHECK(client.ask("ping") == "pong");
}

TEST_CASE_FIXTURE(Wire, "ids of every allowed type come back") {
  for (const Json& id : {Json(nullptr), Json(""), Json("é"), Json(-3), Json(2.5)}) {
    CHECK(exactly(exchange(request(id, "ping").dump())) ==
          exactly(Json{{"jsonrpc", "2.0"}, {"id", id}, {"result", "pong"}}));
  }
}

TEST_CASE_FIXTURE(Wire, "a notification runs and is never answered, even when it fails") {
  client.notify("nothing");
  client.notify("evaluate", code("js", "throw 1"));
  client.notify("evaluate", code("js", "var noted = 3"));
  client.channel().write(R"([{"jsonrpc":"2.0","method":"ping"}])");
  CHECK(exchange(request(1, "evaluate", code("js", "noted")).dump())["result"] == 3);
}

TEST_CASE_FIXTURE(Wire, "a batch runs in order across workspaces, and its members use earlier results") {
  Json slow = code("python", "import time; time.sleep(0.05); shared.order = [1]; [4, 2]");
  slow["workspace"] = "elsewhere";
  const Json replies =
      exchange(Json{request("a", "evaluate", slow), request("b", "evaluate", code("js", "shared.order.push(2); Math")),
                    request("c", "call", {{"target", result_of("b")}, {"path", "max"}, {"args", result_of("a")}}),
                    request("d", "get", {{"path", "absent"}}), request("e", "get", {{"target", result_of("d")}}),
                    request("f", "get", {{"target", result_of("g")}}), request("g", "get", {{"path", "order"}}), 1}
                   .dump());
  REQUIRE(replies.size() == 8);
  CHECK(replies[2]["result"] == 4);
  CHECK(replies[4]["error"]["code"] == -32004);
  CHECK(replies[5]["error"]["code"] == -32004);
  CHECK(replies[6]["result"] == Json{1, 2});
  CHECK(replies[7]["error"]["code"] == -32600);
  CHECK(client.refused("get", {{"target", result_of("a")}})["code"] == -32004);
}

TEST_CASE_FIXTURE(Wire, "a lone surrogate fails only its own request, notification or callback") {
  const Json replies = exchange(R"([{"jsonrpc":"2.0","id":1,"method":"ping"},)"
                                R"({"jsonrpc":"2.0","id":2,"method":"set","params":{"path":"lone","value":"\ud800"}},)"
                                R"({"jsonrpc":"2.0","method":"set","params":{"path":"lone","value":"\ud800"}},)"
                                R"({"jsonrpc":"2.0","id":3,"method":"has","params":{"path":"lone"}}])");
  REQUIRE(replies.size() == 3);
  CHECK(replies[0]["result"] == "pong");
  CHECK(Json{replies[1]["id"], replies[1]["error"]["code"]} == Json{2, -32008});
  CHECK(replies[2]["result"] == false);

  const auto id = client.send("evaluate", asking("python", "ask()"));
  client.channel().write(R"({"jsonrpc":"2.0","result":"\ud800","id":)" + client.incoming("callback")["id"].dump() +
                         "}");
  CHECK(client.reply(id)["error"]["message"].get<std::string>().find("surrogate") != std::string::npos);
}

TEST_CASE_FIXTURE(Wire, "pipelined requests are answered in order") {
  std::string flood;
  for (int id = 0; id < 3000; ++id)
    flood += request(id, "evaluate", code(id % 2 == 0 ? "python" : "ruby", std::to_string(id))).dump() + "\n";
  REQUIRE(client.socket().write_bytes(flood));
  for (int id = 0; id < 3000; ++id) REQUIRE(client.next()["result"] == id);
}

TEST_CASE_FIXTURE(Wire, "a client that half-closes gets its replies, and then the end") {
  client.socket().write_bytes(request(1, "evaluate", code("ruby", "sleep 0.05; 8")).dump());
  client.socket().half_close();
  CHECK(client.next()["result"] == 8);
  CHECK_FALSE(client.channel().read().has_value());
}

TEST_CASE_FIXTURE(Wire, "notifications sent before a hang-up still run") {
  client.notify("evaluate", code("python", "import time; time.sleep(0.05)"));
  client.notify("set", {{"path", "last_words"}, {"value", 1}});
  client.hang_up();
  Client other = shared_daemon().connect();
  CHECK(eventually([&] { return other.ask("has", {{"path", "last_words"}}) == true; }));
}

TEST_CASE_FIXTURE(Wire, "each handle is new, is valid in its own workspace, and ends at its release") {
  const Json first = client.eval("python", "class Box: size = 3\nbox = Box(); box");
  const Json second = client.eval("python", "box");
  CHECK(Json{first["kind"], first["language"], first["type"]} == Json{"object", "python", "Box"});
  CHECK(first["id"] != second["id"]);
  CHECK(client.refused("get", {{"target", first}, {"workspace", "other"}})["code"] == -32004);
  client.ask("release", {{"refs", {first, first}}});
  CHECK(client.refused("get", {{"target", first}})["code"] == -32004);
  CHECK(client.ask("get", {{"target", {{"$k", "ref"}, {"id", second["id"]}}}, {"path", "size"}}) == 3);
}

TEST_CASE_FIXTURE(Wire, "as ref gives a live list, and await false a promise") {
  const Json list = client.eval("ruby", "list = [1]", {{"as", "ref"}});
  CHECK(list["kind"] == "list");
  client.ask("set", {{"target", list}, {"path", "0"}, {"value", 5}});
  CHECK(client.eval("ruby", "list") == Json::array({5}));
  const Json promise = client.eval("js", "new Promise(done => setTimeout(done, 5, [6]))", {{"await", false}});
  CHECK(promise["kind"] == "promise");
  CHECK(client.ask("get", {{"target", promise}}) == Json::array({6}));
}

TEST_CASE_FIXTURE(Wire, "a container past the nesting limit goes as a handle") {
  Json level = client.eval("python", "deep = []\nfor _ in range(300): deep = [deep]\ndeep");
  int depth = 0;
  for (; level.is_array(); ++depth) level = Json(level[0]);
  CHECK(depth == 256);
  CHECK(level["kind"] == "list");
}

TEST_CASE_FIXTURE(Wire, "iterate pages through generators, asynchronous ones too") {
  for (const char* source : {"(function* () { yield* [1, 2, 3] })()", "(async function* () { yield* [1, 2, 3] })()"}) {
    const Json page = client.ask("iterate", {{"target", client.eval("js", source)}, {"limit", 2}});
    CHECK(page["items"] == Json{1, 2});
    CHECK(client.ask("iterate", {{"target", page["next"]}}) == Json::parse(R"({"items":[3],"next":null})"));
  }
}

TEST_CASE_FIXTURE(Wire, "streamed output comes before the reply, with split characters made whole") {
  Json params = code("ruby", R"(print "\xE8\xAA".b; print "\x9E".b; warn "!"; 1)");
  params["output"] = "stream";
  const auto id = client.send("evaluate", params);
  CHECK(client.next()["params"] == Json{{"request", id}, {"stream", "stdout"}, {"text", "語"}});
  CHECK(client.next()["params"]["stream"] == "stderr");
  CHECK(client.reply(id)["result"] == 1);
}

TEST_CASE_FIXTURE(Wire, "a callback may call back in, from any language and from a promise job") {
  for (const Json& params :
       {asking("python", "ask([1]) + 1"), asking("ruby", "ask.call([1]) + 1"), asking("js", "ask([1]) + 1"),
        asking("js", "await null; ask([1]) + 1"), asking("ruby", "Thread.new { ask.call([1]) }.value + 1")}) {
    const auto id = client.send("evaluate", params);
    const Json callback = client.incoming("callback");
    CHECK(callback["params"] == Json::parse(R"({"id":"mine","args":[[1]]})"));
    answer(client, callback, "result", client.eval("python", "20 * 2"));
    CHECK(client.reply(id)["result"] == 41);
  }
}

TEST_CASE_FIXTURE(Wire, "a callback's error is raised in the script, and an unanswered one ends at the deadline") {
  const auto id =
      client.send("evaluate", asking("python", "try: ask()\nexcept koine.ForeignError as e: said = str(e)\nsaid"));
  answer(client, client.incoming("callback"), "error", {{"code", 1}, {"message", "no"}});
  CHECK(client.reply(id)["result"] == "no");
  Json params = asking("js", "ask()");
  params["timeout_ms"] = 50;
  CHECK(client.refused("evaluate", params)["data"]["stopped"] == true);
}

TEST_CASE_FIXTURE(Wire, "a stored callback fails cleanly once its client has gone") {
  client.ask("set", {{"path", "hook"}, {"value", {{"$k", "callback"}, {"id", 1}}}});
  Client other = shared_daemon().connect();
  const auto id = other.send("call", {{"path", "hook"}});
  client.incoming("callback");
  client.hang_up();
  CHECK(other.reply(id)["error"]["data"]["type"] == "ConnectionClosed");
}

TEST_CASE_FIXTURE(Wire, "a shared function keeps its bare names after its workspace has ended") {
  client.run("ruby", "def suffix = '!'");
  client.run("python", "def shout(text): return text + suffix()\nshared.shout = shout");
  Client other = shared_daemon().connect();
  other.ask("has", {{"path", "shout"}});
  const Json before = other.ask("status")["workspace_threads"];
  client.hang_up();
  REQUIRE(eventually([&] { return other.ask("status")["workspace_threads"] < before; }));
  other.run("js", "koine.collect()");
  CHECK(other.ask("call", {{"path", "shout"}, {"args", {"hey"}}}) == "hey!");
}

TEST_CASE_FIXTURE(Wire, "complete offers members, and the other languages' functions") {
  client.run("ruby", "def total_due = 1");
  client.run("python", "import math; total = 0");
  CHECK(client.ask("complete", code("python", "1 + tota")) ==
        Json::parse(R"({"prefix":"tota","matches":["total","total_due"]})"));
  CHECK(client.ask("complete", code("python", "math.sq"))["matches"] == Json::array({"sqrt"}));
  CHECK(client.ask("complete", code("js", "Math.flo"))["matches"] == Json::array({"floor"}));
  CHECK(client.ask("complete", code("js", "launch().fi"))["matches"].empty());
}
