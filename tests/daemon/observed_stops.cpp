#include <doctest/doctest.h>

#include <algorithm>
#include <list>

#include "tests/daemon/client_mirror.h"

using namespace koine::test;

namespace {

constexpr int timed_out = -32001;

struct Dialect {
  std::string language;
  /// Stores a `box` with a `part` that has a `level`, and `churn`, which writes to both until it is stopped.
  std::string setup;
  /// Stores a `tank`, whose getter for `level` never returns while `shared.stuck` is set.
  std::string tank;
};

const std::vector<Dialect>& dialects() {
  static const std::vector<Dialect> all{{"python", R"(
class Part: level = 0
box = shared.box = Part()
box.part = Part()
def churn():
    for n in range(10**9):
        box.part.level = n
        if n % 3 == 0: box.part = Part()
shared.churn = churn)",
                                         R"(
class Tank:
    @property
    def level(self):
        while shared.stuck: pass
        return self.stored
    @level.setter
    def level(self, value): self.stored = value
    stored = 0
shared.tank = Tank())"},
                                        {"js", R"(
class Part { level = 0; part = null }
const box = shared.box = new Part;
box.part = new Part;
shared.churn = () => { for (let n = 0; ; n++) { box.part.level = n; if (n % 3 === 0) box.part = new Part } })",
                                         R"(
shared.tank = new class {
  stored = 0;
  get level() { while (shared.stuck); return this.stored }
  set level(value) { this.stored = value }
})"},
                                        {"ruby", R"(
class Part
  attr_accessor :level, :part
  def initialize = @level = 0
end
box = Part.new
box.part = Part.new
shared.box = box
shared.churn = -> { (0..).each { |n| box.part.level = n; box.part = Part.new if (n % 3).zero? } })",
                                         R"(
class Tank
  attr_writer :level
  def level
    nil while shared.stuck
    @level || 0
  end
end
shared.tank = Tank.new)"},
                                        {"php", R"(
class Part { public $level = 0; public $part; }
$box = new Part;
$box->part = new Part;
shared()->box = $box;
shared()->churn = function () use ($box) {
    for ($n = 0; ; $n++) { $box->part->level = $n; if ($n % 3 == 0) $box->part = new Part; }
};)",
                                         ""}};
  return all;
}

/// A daemon whose `path` is observed by a script, and mirrored by a client.
struct Observed {
  explicit Observed(Daemon& daemon, const std::string& path) : client(daemon.connect()), mirror(daemon, path) {
    client.run("python", "heard = set(); koine.observe(shared, path, lambda change: heard.add(change.new))",
               {{"bindings", {{"path", path}}}});
  }

  void check_mirror() {
    CHECK(eventually([&] {
      mirror.drain();
      return mirror.value == client.ask("get", {{"path", mirror.path}});
    }));
  }

  void check_next_write_is_heard(const Json& value) {
    client.ask("set", {{"path", mirror.path}, {"value", value}});
    CHECK(client.eval("python", value.dump() + " in heard") == true);
    check_mirror();
  }

  Client client;
  ClientMirror mirror;
};

}  // namespace

TEST_CASE("observers are right after twelve clients wrote to observed objects with deadlines of 2 ms") {
  for (const Dialect& dialect : dialects()) {
    CAPTURE(dialect.language);
    Daemon daemon;
    if (std::ranges::count(daemon.languages(), dialect.language) == 0) continue;
    Client owner = daemon.connect();
    owner.run(dialect.language, dialect.setup);
    Observed observed(daemon, "box.part.level");
    std::list<Client> writers;
    while (writers.size() < 12) writers.push_back(daemon.connect());

    for (int round = 0; round < 25; ++round) {
      // One writer alone is the last to write, so no other covers up for it.
      const auto active = std::ranges::subrange(writers.begin(), std::next(writers.begin(), round % 2 == 0 ? 12 : 1));
      for (Client& writer : active) writer.send("call", {{"path", "churn"}, {"timeout_ms", 2}});
      for (Client& writer : active) REQUIRE(writer.next()["error"]["code"] == timed_out);
      observed.check_mirror();
      observed.check_next_write_is_heard(-1 - round);
    }
  }
}

TEST_CASE("a deadline in an observed getter costs only its request") {
  for (const Dialect& dialect : dialects()) {
    CAPTURE(dialect.language);
    if (dialect.tank.empty()) continue;
    Daemon daemon;
    Client client = daemon.connect();
    client.run(dialect.language, dialect.tank);
    client.ask("set", {{"path", "stuck"}, {"value", false}});
    Observed observed(daemon, "tank.level");

    client.ask("set", {{"path", "stuck"}, {"value", true}});
    const auto times_out = [&](const std::string& method, Json params) {
      params["timeout_ms"] = 20;
      CHECK(client.refused(method, params)["code"] == timed_out);
    };
    times_out("evaluate", {{"language", "python"}, {"code", "koine.observe(shared.tank, 'level', print)"}});
    times_out("observe", {{"path", "tank.level"}});
    times_out("set", {{"path", "tank.level"}, {"value", 1}});
    client.ask("set", {{"path", "stuck"}, {"value", false}});
    observed.check_mirror();
    observed.check_next_write_is_heard(2);
  }
}
