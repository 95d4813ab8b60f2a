#include <doctest/doctest.h>

#include <list>

#include "tests/daemon/client_mirror.h"

using namespace koine::test;

namespace {

void set(Client& client, const std::string& path, const Json& value) {
  client.ask("set", {{"path", path}, {"value", value}});
}

Json request(int id, const std::string& method, const Json& params) {
  return {{"jsonrpc", "2.0"}, {"id", id}, {"method", method}, {"params", params}};
}

struct Watched {
  Daemon daemon{{"--engines", "python", "--max-unsent-bytes", "1MiB", "--max-history-bytes", "64KiB"}};
  Client writer = daemon.connect();
};

}  // namespace

TEST_CASE_FIXTURE(Watched, "a patch is relative to the observed value, and carries what was there") {
  ClientMirror mirror(daemon, "shop");
  CHECK(mirror.value.is_null());
  set(writer, "shop.a/b~", Json::array({1}));
  CHECK(exactly(mirror.advance()) == exactly(R"([{"op":"replace","path":"","value":{"a/b~":[1]},"old":null}])"));
  writer.run("python", "items = shared.shop['a/b~']; items.append(2.0); del items[0]; del shared['shop']");
  CHECK(exactly(mirror.advance()) == exactly(R"([{"op":"add","path":"/a~1b~0/1","value":2.0}])"));
  CHECK(exactly(mirror.advance()) == exactly(R"([{"op":"remove","path":"/a~1b~0/0","old":1}])"));
  CHECK(exactly(mirror.advance()) == exactly(R"([{"op":"replace","path":"","value":null,"old":{"a/b~":[2.0]}}])"));
}

TEST_CASE_FIXTURE(Watched, "a patch of several steps is one notification, and one that fails is none") {
  set(writer, "stock", {{"n", 1}});
  ClientMirror mirror(daemon, "stock");
  const Json steps = Json::parse(R"([{"op":"add","path":"/sold","value":1}, {"op":"test","path":"/n","value":1},
                                     {"op":"replace","path":"/n","value":0}])");
  writer.ask("patch", {{"path", "stock"}, {"patch", steps}});
  CHECK(writer.refused("patch", {{"path", "stock"}, {"patch", steps}})["code"] == -32007);
  CHECK(mirror.drain() == 1);
  CHECK(mirror.value == Json{{"n", 0}, {"sold", 1}});
}

TEST_CASE_FIXTURE(Watched, "notifications follow the reply that names them, and precede that of an own write") {
  writer.channel().write(
      Json::array({request(1, "observe", {{"path", "n"}}), request(2, "subscribe", {{"name", "*"}}),
                   request(3, "set", {{"path", "n"}, {"value", 1}}), request(4, "emit", {{"name", "e"}})})
          .dump());
  CHECK(writer.next().size() == 4);
  CHECK(writer.next()["method"] == "changed");
  CHECK(writer.next()["method"] == "event");
  writer.send("set", {{"path", "n"}, {"value", 2}});
  CHECK(writer.next()["method"] == "changed");
  CHECK(writer.next().contains("result"));
}

TEST_CASE_FIXTURE(Watched, "only its own connection can end a subscription, and then nothing more is sent") {
  Client watcher = daemon.connect();
  for (const Json& made : {watcher.ask("observe", {{"path", "n"}}), watcher.ask("subscribe", {{"name", "e"}})}) {
    const Json which{{"subscription", made["subscription"]}};
    CHECK(writer.ask("unsubscribe", which) == false);
    CHECK(watcher.ask("unsubscribe", which) == true);
    CHECK(watcher.ask("unsubscribe", which) == false);
  }
  writer.run("python", "shared.n = 1; koine.emit('e')");
  watcher.send("ping");
  CHECK(watcher.next()["result"] == "pong");
}

TEST_CASE_FIXTURE(Watched, "an observe that fails leaves no subscription behind") {
  writer.run("python", R"(shared.text = "\ud800")");
  CHECK(writer.refused("observe", {{"path", "text"}})["code"] == -32008);
  writer.send("set", {{"path", "text"}, {"value", "mended"}});
  CHECK(writer.next().contains("result"));
}

TEST_CASE_FIXTURE(Watched, "a string that JSON cannot carry is sent as null, and the mirror goes on") {
  set(writer, "doc", Json::object());
  ClientMirror mirror(daemon, "doc");
  writer.run("python", R"(shared.doc.pair = ["\ud800", 1]; shared.doc.pair.append(2))");
  mirror.drain();
  CHECK(exactly(mirror.value) == exactly(R"({"pair": [null, 1, 2]})"));
  CHECK(daemon.log().find("lone surrogate") != std::string::npos);
}

TEST_CASE_FIXTURE(Watched, "each watcher gets its own handle to a function in a change, and cannot resume past it") {
  std::list<ClientMirror> mirrors;
  for (int count = 0; count < 2; ++count) mirrors.emplace_back(daemon, "double");
  writer.run("python", "shared.double = lambda n: 2 * n");
  for (ClientMirror& mirror : mirrors) {
    mirror.advance();
    CHECK(mirror.client.ask("call", {{"target", mirror.value}, {"args", {4}}}) == 8);
    CHECK_FALSE(mirror.reconnect(daemon));
    CHECK(mirror.client.ask("call", {{"target", mirror.value}, {"args", {5}}}) == 10);
  }
}

TEST_CASE_FIXTURE(Watched, "a client observes an ordinary object, which is unhooked when it leaves") {
  writer.run("python", "class Lamp: level = 0\nlamp = shared.lamp = Lamp()");
  const Json own = writer.ask("observe", {{"language", "python"}, {"path", "lamp.level"}});
  writer.run("python", "lamp.level = 1");
  CHECK(exactly(writer.incoming("changed")["params"]["patch"]) ==
        exactly(R"([{"op":"replace","path":"","value":1,"old":0}])"));
  writer.ask("unsubscribe", {{"subscription", own["subscription"]}});
  CHECK(writer.eval("python", "type(lamp) is Lamp") == true);

  ClientMirror mirror(daemon, "lamp.level");
  writer.run("python", "lamp.level = [2]");
  mirror.advance();
  CHECK(mirror.value == Json::array({2}));
  mirror.client.hang_up();
  CHECK(eventually([&] { return writer.eval("python", "type(lamp) is Lamp") == true; }));
}

TEST_CASE_FIXTURE(Watched, "a client resumes while the history reaches back to its cursor") {
  set(writer, "log", Json::array());
  ClientMirror mirror(daemon, "log");
  mirror.client.hang_up();
  REQUIRE(eventually([&] { return writer.ask("status")["connections"] == 1; }));

  SUBCASE("a few changes are replayed") {
    writer.run("python", "for n in range(50): shared.log.append(n)");
    CHECK(mirror.reconnect(daemon));
    CHECK(mirror.drain() == 50);
  }
  SUBCASE("too many give a fresh value") {
    writer.run("python", "for n in range(5000): shared.log.append(n)");
    CHECK_FALSE(mirror.reconnect(daemon));
  }
  SUBCASE("so does a cursor of another path, of the future or of no kind") {
    const std::string own = mirror.cursor;
    writer.run("python", "shared.log.append(1)");
    for (const Json& cursor : {ClientMirror(daemon, "other").cursor, Json(own + "99"), Json(own + "x"), Json("")}) {
      mirror.cursor = cursor;
      CHECK_FALSE(mirror.reconnect(daemon));
    }
  }
  SUBCASE("so does another run of the daemon") {
    Daemon restarted({"--engines", "python"});
    const ClientMirror earlier(restarted, "log");
    writer = restarted.connect();
    set(writer, "log", {"new"});
    CHECK_FALSE(mirror.reconnect(restarted));
    CHECK(mirror.value == Json::array({"new"}));
    return;
  }
  CHECK(mirror.value == writer.ask("get", {{"path", "log"}}));
}

TEST_CASE_FIXTURE(Watched, "a watcher that does not read gets the whole value in place of its backlog") {
  set(writer, "doc", {{"log", Json::array()}});
  ClientMirror mirror(daemon, "doc");
  const std::string flood = "for n in range(5000): shared.doc.text = str(n) * 1000; shared.doc.log.append(n)";

  SUBCASE("when another client writes") {
    writer.run("python", flood);
    int changes = 1;
    while (!mirror.advance()[0]["path"].get<std::string>().empty()) ++changes;
    CHECK(changes < 5000);
  }
  SUBCASE("and before the reply to its own write") {
    const auto own = mirror.client.send("evaluate", {{"language", "python"}, {"code", flood + "\nshared.done = True"}});
    REQUIRE(eventually([&] { return writer.ask("has", {{"path", "done"}}) == true; }));
    for (Json message; (message = mirror.client.next()).value("id", 0) != own;) mirror.apply(message);
  }
  CHECK(mirror.value == writer.ask("get", {{"path", "doc"}}));
  writer.run("python", "shared.doc.log.pop()");
  CHECK(mirror.advance()[0]["op"] == "remove");
}

TEST_CASE("the more stalled watchers a path has, the sooner their backlogs are dropped") {
  Daemon daemon({"--engines", "python"});
  std::list<ClientMirror> mirrors;
  for (int count = 0; count < 128; ++count) mirrors.emplace_back(daemon, "text");
  daemon.connect().run("python", "for n in range(100): shared.text = f'{n:20000}'");
  int changes = 0;
  for (; mirrors.front().value != std::string(19998, ' ') + "99"; ++changes) mirrors.front().advance();
  CHECK(changes < 100);
}

TEST_CASE_FIXTURE(Watched, "an event reaches the clients that subscribe to it or to a name above it") {
  Client listener = daemon.connect();
  const Json subscription = listener.ask("subscribe", {{"name", "build"}})["subscription"];
  writer.run("python", "koine.emit('builder', 1); koine.emit('build.done', {'tags': {b'x'}})");
  const Json heard = listener.incoming("event")["params"];
  CHECK(heard["subscription"] == subscription);
  CHECK(heard["name"] == "build.done");
  CHECK(exactly(heard["payload"]) == exactly(R"({"tags": [{"$k": "bytes", "value": "eA=="}]})"));
}

TEST_CASE_FIXTURE(Watched, "a client that leaves too many events unread is closed, and holds up no emitter") {
  Client listener = daemon.connect();
  listener.ask("subscribe", {{"name", "noise"}});
  writer.run("python", "for _ in range(5000): koine.emit('noise', 'x' * 2000)");
  CHECK(eventually([&] { return writer.ask("status")["connections"] == 1; }));
  CHECK(daemon.log().find("max-unsent-bytes") != std::string::npos);
}

TEST_CASE_FIXTURE(Watched, "koine.disconnect names the caller, after its last notifications have run") {
  writer.run("python", R"(shared.locks = {}
shared.lock = lambda name: shared.locks.update({koine.caller.id: name})
koine.on("koine.disconnect", lambda who, _: koine.emit("freed", [shared.locks.pop(who.id, None), who.name])))");
  writer.ask("subscribe", {{"name", "freed"}});
  daemon.connect().notify("call", {{"path", "lock"}, {"args", {"door"}}});
  CHECK(writer.incoming("event")["params"]["payload"] == Json::array({"door", nullptr}));
}
