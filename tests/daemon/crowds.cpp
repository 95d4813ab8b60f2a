// Many clients with quick requests share one thread, and none of them may notice.
#include <doctest/doctest.h>

#include <chrono>
#include <set>
#include <thread>

#include "tests/support/daemon.h"

using namespace koine::test;

namespace {

constexpr const char* crowd_functions = R"(
import threading
gate = threading.Event()
def thread(): return threading.get_ident()
def wait(): return gate.wait(60)
def spin():
    while True: pass
def chatter(): print("early", flush=True); return wait()
shared.f = {"thread": thread, "wait": wait, "open": gate.set, "spin": spin, "chatter": chatter,
            "echo": lambda value: value, "apply": lambda function: function()}
)";

struct Crowded {
  Crowded() {
    owner.run("python", crowd_functions);
    owner.run("js", "shared.f.js = (value) => value; shared.f.jsSpin = () => { shared.spinning = true; for (;;); }");
    const unsigned size = (2 * std::thread::hardware_concurrency()) + 12;
    while (clients.size() < size) clients.push_back(daemon.connect());
    gather();
  }

  /// Each client has one request under way at a time. Gives the results.
  std::set<Json> call_from_all(const std::string& function, const Json& arguments = Json::array()) {
    std::vector<std::int64_t> ids;
    ids.reserve(clients.size());
    for (Client& client : clients) ids.push_back(client.send("call", {{"path", "f." + function}, {"args", arguments}}));
    std::set<Json> results;
    for (std::size_t index = 0; index < ids.size(); ++index)
      results.insert(clients[index].reply(ids[index]).at("result"));
    return results;
  }

  /// A machine may be too slow for any request to count as quick, and all that follows must hold there too.
  void gather() {
    bool is_gathered = false;
    for (int round = 0; round < 500 && !is_gathered; ++round) is_gathered = call_from_all("thread").size() == 1;
    WARN(is_gathered);
  }

  /// The others go on without it.
  Client take_one() {
    Client taken = std::move(clients.back());
    clients.pop_back();
    return taken;
  }

  void check_all_answer() { CHECK(call_from_all("echo", {7}) == std::set<Json>{7}); }

  Daemon daemon;
  Client owner = daemon.connect();
  std::vector<Client> clients;
};

}  // namespace

TEST_CASE_FIXTURE(Crowded, "a request that waits holds up no other, and its output is not held back") {
  Client slow = take_one();
  const auto waiting = slow.send("call", {{"path", "f.chatter"}, {"output", "stream"}});
  const auto behind = slow.send("call", {{"path", "f.echo"}, {"args", {1}}});
  CHECK(slow.next()["params"]["text"].get<std::string>().starts_with("early"));
  check_all_answer();
  CHECK(slow.ask("call", {{"path", "f.echo"}, {"args", {2}}, {"workspace", "other"}}) == 2);
  clients.front().ask("call", {{"path", "f.open"}});
  CHECK(slow.reply(waiting)["result"] == true);
  CHECK(slow.reply(behind)["result"] == 1);
}

TEST_CASE_FIXTURE(Crowded, "all may begin to wait at once") {
  Client last = take_one();
  std::vector<std::int64_t> ids;
  ids.reserve(clients.size());
  for (Client& client : clients) ids.push_back(client.send("call", {{"path", "f.wait"}}));
  last.ask("call", {{"path", "f.open"}});
  for (std::size_t index = 0; index < ids.size(); ++index) CHECK(clients[index].reply(ids[index])["result"] == true);
}

TEST_CASE_FIXTURE(Crowded, "a busy engine holds up only those who need it") {
  const auto spinning = owner.send("call", {{"path", "f.jsSpin"}});
  Client other = take_one();
  while (other.ask("has", {{"path", "spinning"}}) != true) check_all_answer();
  std::vector<std::int64_t> ids;
  ids.reserve(clients.size());
  for (Client& client : clients) ids.push_back(client.send("call", {{"path", "f.js"}, {"args", {3}}}));
  CHECK(other.ask("call", {{"path", "f.echo"}, {"args", {4}}}) == 4);
  owner.ask("cancel", {{"id", spinning}});
  for (std::size_t index = 0; index < ids.size(); ++index) CHECK(clients[index].reply(ids[index])["result"] == 3);
}

TEST_CASE_FIXTURE(Crowded, "a member's request is stopped by its cancel and its deadline, and no other's is") {
  Client& member = clients.front();
  const auto spinning = member.send("call", {{"path", "f.spin"}});
  member.ask("cancel", {{"id", spinning}});
  CHECK(member.reply(spinning)["error"]["data"]["stopped"] == true);
  gather();
  CHECK(clients.back().refused("call", {{"path", "f.spin"}, {"timeout_ms", 30}})["code"] == -32001);
  check_all_answer();
}

TEST_CASE_FIXTURE(Crowded, "a member is called back") {
  Client member = take_one();
  const auto id = member.send("call", {{"path", "f.apply"}, {"args", {{{"$k", "callback"}, {"id", "c"}}}}});
  const Json question = member.next();
  check_all_answer();
  member.channel().write(Json{{"jsonrpc", "2.0"}, {"id", question["id"]}, {"result", 5}}.dump());
  CHECK(member.reply(id)["result"] == 5);
}

TEST_CASE_FIXTURE(Crowded, "a member that evaluates gets a thread of its own, and keeps it") {
  Client member = take_one();
  const Json own = member.eval("python", "shared.f.thread()");
  for (int round = 0; round < 50; ++round) {
    REQUIRE(!call_from_all("thread").contains(own));
    REQUIRE(member.ask("call", {{"path", "f.thread"}}) == own);
  }
}

TEST_CASE_FIXTURE(Crowded, "what a member's call leaves on its thread is not seen by the others") {
  owner.run("python", R"(
import contextvars
local, variable = threading.local(), contextvars.ContextVar("variable", default=None)
shared.f.update(local=lambda value: setattr(local, "value", value), variable=lambda value: variable.set(value) and None))");
  owner.run("ruby", R"(
shared.f[:fiber_local] = ->(value) { Thread.current[:value] = value }
shared.f[:thread_variable] = ->(value) { Thread.current.thread_variable_set(:value, value) }
shared.f[:storage] = ->(value) { Fiber[:value] = value })");
  owner.run(
      "ruby",
      "shared.f[:left] = -> { Thread.current[:value] || Thread.current.thread_variable_get(:value) || Fiber[:value] }");
  owner.run("python",
            "shared.f.left_in_python = variable.get; shared.f.left_in_local = lambda: getattr(local, 'value', None)");
  for (const auto& [store, read] : {std::pair{"variable", "left_in_python"},
                                    {"fiber_local", "left"},
                                    {"thread_variable", "left"},
                                    {"storage", "left"},
                                    {"local", "left_in_local"}}) {
    INFO(std::string(store));
    gather();
    take_one().ask("call", {{"path", std::string("f.") + store}, {"args", {"secret"}}});
    // One who has left the crowd may borrow that thread from the pool.
    CHECK(call_from_all(read).contains(nullptr));
  }
}

TEST_CASE_FIXTURE(Crowded, "a member is answered past a split message, a large one and a half-close") {
  Client member = take_one();
  const std::string large(1'000'000, 'x');
  REQUIRE(member.socket().write_bytes(R"({"jsonrpc":"2.0","id":"split","met)"));
  check_all_answer();
  REQUIRE(member.socket().write_bytes("hod\":\"call\",\"params\":{\"path\":\"f.echo\",\"args\":[1]}}\n"));
  const auto id = member.send("call", {{"path", "f.echo"}, {"args", {large}}});
  member.socket().half_close();
  check_all_answer();
  CHECK(member.next()["id"] == "split");
  CHECK(member.reply(id)["result"] == large);
  CHECK(!member.channel().read());
}

TEST_CASE_FIXTURE(Crowded, "members may hang up, and fall silent") {
  Client gone = take_one();
  gone.send("call", {{"path", "f.spin"}});
  gone.hang_up();
  take_one().hang_up();
  check_all_answer();
  std::this_thread::sleep_for(std::chrono::milliseconds(200));
  check_all_answer();
  CHECK(owner.ask("status")["connections"] == clients.size() + 1);
}
