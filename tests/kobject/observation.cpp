#include "kobject/events.h"
#include "kobject/observe/dependent_keys.h"
#include "tests/kobject/live_support.h"

using namespace koine;
using namespace koine::testing;

TEST_CASE_FIXTURE(LiveState, "an observer hears every depth under its path, and nothing beside it") {
  record(registry.root(), "a");
  set("a.xs", list_of({1}));
  news();
  set("b", 1);
  node("a.xs")->splice(0, 1, std::vector<Value>{2, 3});
  node("a.xs")->set(1, 4, Access::item);
  node("a")->remove("xs", Access::item);
  CHECK(news() == "remove a.xs.0 1 null; insert a.xs.0 null 2; insert a.xs.1 null 3; set a.xs.1 3 4; " +
                      std::string("remove a.xs ") + to_text(list_of({2, 4})) + " null");
}

TEST_CASE_FIXTURE(LiveState, "a path follows links that are missing, replaced and shifted") {
  record(registry.root(), "xs.1.n");
  set("xs", list_of({map_of({{"n", 1}})}));
  CHECK(news().empty());
  const Ref first = node("xs.0");
  node("xs")->splice(0, 0, std::vector<Value>{map_of({{"n", 0}})});
  first->set("n", 2, Access::item);
  node("xs")->splice(KObject::to_end, 0, std::vector<Value>{0});
  CHECK(news() == "set xs.1.n null 1; set xs.1.n 1 2");
  registry.root()->remove("xs", Access::item);
  first->set("n", 3, Access::item);
  CHECK(news() == "remove xs.1.n 2 null");
}

TEST_CASE_FIXTURE(LiveState, "an observer of a node stays with it when it is detached") {
  set("a.n", 1);
  const Ref map = node("a");
  record(map, "n");
  set("a", map_of({{"n", 5}}));
  map->set("n", 2, Access::item);
  CHECK(news() == "set n 1 2");
}

TEST_CASE_FIXTURE(LiveState, "initial and prior add a call at once and one before each write") {
  set("n", 1);
  record(registry.root(), "n", {.initial = true, .prior = true});
  std::vector<Value> seen;
  observe(registry.root(), "n", [&](const Change&) { seen.push_back(get("n")); }, {.prior = true});
  set("n", 2);
  CHECK(news() == "set n null 1; prior set n 1 null; set n 1 2");
  CHECK(list_of(seen) == list_of({1, 2}));
}

TEST_CASE_FIXTURE(LiveState, "a patch is one change, and one that fails is none") {
  const Value before = map_of({{"a", 1}, {"b", 1}});
  set("doc.part", before);
  record(registry.root(), "doc");
  record(registry.root(), "doc.part.a");
  registry.patch(parse_path("doc.part"), list_of({step("replace", "/a", 2), step("remove", "/b")}));
  CHECK(news() == "set doc.part " + to_text(before) + " " + to_text(map_of({{"a", 2}})) + "; set doc.part.a 1 2");
  CHECK(fault_from([&] { registry.patch({}, list_of({step("remove", "/doc"), step("remove", "/doc")})); }));
  CHECK(news().empty());
}

TEST_CASE_FIXTURE(LiveState, "an observer that raises or cancels another spoils nothing") {
  std::shared_ptr<Observation> victim;
  observe(registry.root(), "n", [&](const Change&) {
    victim->cancel();
    throw Error(Fault::invalid, "expected by the test");
  });
  victim = record(registry.root(), "n");
  record(registry.root(), "");
  set("n", 1);
  CHECK(news() == "set n null 1");
}

TEST_CASE_FIXTURE(LiveState, "a feedback loop ends in an error, even one that branches") {
  int refusals = 0;
  const auto bump = [&](const Change&) {
    if (fault_from([&] { set("n", get("n").as_integer() + 1); }) == Fault::limit) ++refusals;
  };
  observe(registry.root(), "n", bump);
  observe(registry.root(), "n", bump);
  for (int round = 0; round < 2; ++round) {
    set("n", 0);
    CHECK(std::exchange(refusals, 0) > 0);
    CHECK(get("n") == Value(63));
  }
}

TEST_CASE_FIXTURE(LiveState, "a path crosses into objects and back, hooking only what is on it") {
  const auto old_engine = std::make_shared<Instance>(std::map<std::string, Value>{{"speed", 1}});
  const auto car = std::make_shared<Instance>(std::map<std::string, Value>{{"engine", old_engine}});
  set("gauge.speed", 7);
  const auto observation = record(registry.root(), "car.engine.speed");
  set("car", car);
  old_engine->set("speed", 2, Access::member);
  car->set("engine", node("gauge"), Access::member);
  CHECK(old_engine->hooked().empty());
  set("gauge.speed", 8);
  CHECK(news() ==
        "set car.engine.speed null 1; set car.engine.speed 1 2; set car.engine.speed 2 7; set car.engine.speed 7 8");
  observation->cancel();
  CHECK(car->hooked().empty());
}

TEST_CASE_FIXTURE(LiveState, "an object that cannot be hooked is refused, unless the path only passes through it") {
  const auto inner = std::make_shared<Instance>();
  const auto frozen = std::make_shared<Instance>(std::map<std::string, Value>{{"inner", inner}}, true);
  CHECK(fault_from([&] { record(frozen, "inner"); }) == Fault::invalid);
  CHECK(fault_from([&] { record(inner, ""); }) == Fault::invalid);
  record(frozen, "inner.n");
  inner->set("n", 1, Access::member);
  CHECK(news() == "set inner.n null 1");
}

TEST_CASE_FIXTURE(LiveState, "announcements that nest make one change, and one left open does no harm") {
  const auto tank = std::make_shared<Instance>(std::map<std::string, Value>{{"level", 0}});
  record(tank, "level", {.prior = true});
  will_change(*tank, "level");
  tank->set("level", 1, Access::member);
  did_change(*tank, "level");
  CHECK(news() == "prior set level 0 null; set level 0 1");
  will_change(*tank, "level");
  tank->set("level", 2, Access::member);
  tank->set("level", 2, Access::member);
  CHECK(news() == "prior set level 1 null; set level 1 2; prior set level 2 null; set level 2 2");
}

TEST_CASE_FIXTURE(LiveState, "dependent keys are heard once, through chains, rings and the registry") {
  set("prices", list_of());
  const auto box = std::make_shared<Instance>(std::map<std::string, Value>{{"prices", node("prices")}, {"total", 0}});
  const auto observation = record(box, "total");
  add_dependencies(box, "total", {{"area"}, {"w"}, {"prices"}});
  add_dependencies(box, "area", {{"w"}, {"h"}, {"total"}});
  box->set("w", 1, Access::member);
  box->set("h", 1, Access::member);
  box->store("total", 5);
  node("prices")->splice(0, 0, std::vector<Value>{2, 3});
  CHECK(news() == "set total 0 0; set total 0 0; set total 0 5");
  observation->cancel();
  CHECK(box->hooked().empty());
}

TEST_CASE("an event bubbles by whole parts, and a listener that was ended is not called") {
  Events events;
  std::string heard;
  const auto listen = [&](const std::string& scope) {
    return events.listen(scope, [&, scope](const std::string&, const Value&) { heard += scope + " "; });
  };
  listen("*");
  const auto end_build = listen("build");
  listen("build.done");
  events.emit("build.done", {});
  events.emit("builder", {});
  events.emit("*", {});
  events.listen("build.done", [&](const std::string&, const Value&) { end_build(); });
  events.emit("build.done", {});
  CHECK(heard == "build.done build * * * build.done * ");
  CHECK(fault_from([&] { events.emit("build.", {}); }) == Fault::invalid);
}
