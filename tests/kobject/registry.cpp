#include <thread>

#include "kobject/copier.h"
#include "tests/kobject/live_support.h"

using namespace koine;
using namespace koine::testing;

TEST_CASE_FIXTURE(LiveState, "the registry makes missing maps, and refuses to go through a scalar") {
  set("a.b.c", 1);
  CHECK(get("a") == map_of({{"b", map_of({{"c", 1}})}}));
  CHECK(fault_from([&] { set("a.b.c.d", 2); }) == Fault::not_found);
  CHECK(fault_from([&] { set("", 2); }) == Fault::invalid);
  set("", map_of({{"z", 1}}));
  CHECK(get("") == map_of({{"z", 1}}));
}

TEST_CASE_FIXTURE(LiveState, "a registry map keeps its order, and tells keys of different types apart") {
  set("m", map_of({{1, "integer"}, {"b", 0}, {list_of({1, 2}), "tuple"}}));
  const Ref map = node("m");
  CHECK(map->get("1", Access::either, Pass::live) == Value("integer"));
  CHECK_FALSE(map->has("1", Access::item));
  CHECK_FALSE(map->has("b", Access::member));
  map->set("1", "string", Access::item);
  CHECK(map->remove("b", Access::item));
  CHECK_FALSE(map->remove("b", Access::item));
  map->set("b", 1, Access::item);
  CHECK(list_of(map->keys()) == list_of({1, list_of({1, 2}), "1", "b"}));
  CHECK(map->get("1", Access::either, Pass::live) == Value("string"));
}

TEST_CASE_FIXTURE(LiveState, "a registry list is indexed as each kind of access asks") {
  set("xs", list_of({1, 2, 3}));
  const Ref list = node("xs");
  CHECK(list->get(-1, Access::item, Pass::live) == Value(3));
  CHECK_FALSE(list->has(-1, Access::either));
  CHECK(list->get("0", Access::either, Pass::live) == Value(1));
  list->set(3, 4, Access::item);
  CHECK(fault_from([&] { list->set(5, 0, Access::item); }) == Fault::out_of_range);
  CHECK(fault_from([&] { list->set("name", 0, Access::either); }) == Fault::invalid);
  CHECK(list_of(list->splice(-3, 2, std::vector<Value>{"a", "b", "c"})) == list_of({2, 3}));
  CHECK(list->splice(KObject::to_end, KObject::to_end, {}).empty());
  CHECK(list->remove(0, Access::item));
  CHECK(get("xs") == list_of({"a", "b", "c", 4}));

  const Ref items = list->iterate();
  list->splice(1, KObject::to_end, {});
  CHECK(items->next(Pass::copy) == Value("a"));
  CHECK_FALSE(items->next(Pass::copy));
}

TEST_CASE_FIXTURE(LiveState, "a node keeps its identity, is stored as a copy, and works once detached") {
  set("a", map_of({{"n", 1}}));
  const Ref first = node("a");
  registry.root()->set("a", first, Access::item);
  CHECK(node("a") == first);
  set("b", first);
  set("a", 0);
  first->set("n", 2, Access::item);
  CHECK(first->pass(Pass::copy) == map_of({{"n", 2}}));
  CHECK(get("") == map_of({{"a", 0}, {"b", map_of({{"n", 1}})}}));
}

TEST_CASE_FIXTURE(LiveState, "instances and pinned values are leaves, and a path goes on inside them") {
  const auto oven = std::make_shared<Instance>();
  set("oven", oven);
  set("oven.heat", 5);
  CHECK(oven->get("heat", Access::member, Pass::live) == Value(5));
  set("xs", list_of());
  set("alias", Value::pinned(node("xs")));
  CHECK(node("alias") == node("xs"));
}

TEST_CASE_FIXTURE(LiveState, "data that is no modest tree is refused") {
  const Value ring = list_of();
  ring.as_list().items.push_back(Value::back_reference(ring));
  CHECK(fault_from([&] { set("x", ring); }) == Fault::conversion);

  Value deep = list_of();
  for (std::size_t level = 2; level < copy_limits().nesting; ++level) deep = list_of({deep});
  set("fits", deep);
  CHECK(fault_from([&] { set("one.more", deep); }) == Fault::limit);

  Value doubling = list_of({1});
  for (int level = 0; level < 60; ++level) {
    doubling.as_list().repeated = true;
    doubling = list_of({doubling, doubling});
  }
  CHECK(fault_from([&] { set("x", doubling); }) == Fault::limit);
  CHECK(list_of(registry.root()->keys()) == list_of({"fits"}));
}

TEST_CASE_FIXTURE(LiveState, "appends from several threads are all kept") {
  set("xs", list_of());
  {
    std::vector<std::jthread> writers;
    writers.reserve(4);
    for (int writer = 0; writer < 4; ++writer) {
      writers.emplace_back([list = node("xs")] {
        for (int n = 0; n < 500; ++n) list->splice(KObject::to_end, 0, std::vector<Value>{n});
      });
    }
  }
  CHECK(node("xs")->size() == 2000);
}

TEST_CASE_FIXTURE(LiveState, "a patch has all six operations") {
  set("doc", map_of({{"xs", list_of({1, 2})}, {"a/b~", 1}}));
  registry.patch(parse_path("doc"), list_of({step("add", "/xs/0", 0), step("add", "/xs/-", 3), step("remove", "/xs/1"),
                                             step("replace", "/a~1b~0", map_of()), step("copy", "/a~1b~0/c", "/xs"),
                                             step("move", "/xs/2", "/xs/0"), step("test", "/xs", list_of({2, 3, 0}))}));
  CHECK(get("doc") == map_of({{"xs", list_of({2, 3, 0})}, {"a/b~", map_of({{"c", list_of({0, 2, 3})}})}}));
}

TEST_CASE_FIXTURE(LiveState, "a patch that fails leaves values, order and identity as they were") {
  const Value before = map_of({{"a", list_of({1})}, {"b", 2}, {"c", 3}});
  set("doc", before);
  const Ref list = node("doc.a");
  const auto fault_after_edits = [&](const Value& last) {
    return fault_from(
        [&] { registry.patch(parse_path("doc"), list_of({step("remove", "/b"), step("move", "/d", "/a"), last})); });
  };
  CHECK(fault_after_edits(step("test", "/c", 4)) == Fault::test_failed);
  CHECK(fault_after_edits(step("test", "/b", {})) == Fault::test_failed);
  CHECK(fault_after_edits(step("replace", "/b", 1)) == Fault::not_found);
  CHECK(fault_after_edits(step("add", "/d/2", 1)) == Fault::not_found);
  CHECK(fault_after_edits(step("add", "/d/00", 1)) == Fault::not_found);
  CHECK(fault_after_edits(step("add", "/e/f", 1)) == Fault::not_found);
  CHECK(fault_after_edits(step("move", "/d/0", "/d")) == Fault::invalid);
  CHECK(fault_after_edits(step("add", "d", 1)) == Fault::invalid);
  CHECK(fault_after_edits(step("add", "/d~", 1)) == Fault::invalid);
  CHECK(fault_after_edits(step("merge", "/d", 1)) == Fault::invalid);
  CHECK(fault_after_edits(map_of({{"op", "add"}, {"path", "/e"}})) == Fault::invalid);
  CHECK(get("doc") == before);
  CHECK(node("doc.a") == list);
}

TEST_CASE_FIXTURE(LiveState, "a test compares numbers by value and maps in any order") {
  const auto holds = [&](const Value& stored, const Value& wanted) {
    set("x", stored);
    return !fault_from([&] { registry.patch({}, list_of({step("test", "/x", wanted)})); });
  };
  CHECK(holds(1, 1.0));
  CHECK(holds(-0.0, 0));
  CHECK(holds(Value::integer(false, std::string(8, '\0') + '\1'), 0x1p64));
  CHECK(holds(map_of({{"a", 1}, {"b", 2}}), map_of({{"b", 2.0}, {"a", 1}})));
  CHECK_FALSE(holds((std::int64_t{1} << 53) + 1, 0x1p53));
  CHECK_FALSE(holds(1, true));
  CHECK_FALSE(holds("1", 1));
  CHECK_FALSE(holds(list_of({1, 2}), list_of({2, 1})));
}

TEST_CASE_FIXTURE(LiveState, "a test for null guards the creation of a missing document") {
  const Value claim = list_of({step("test", "", {}), step("add", "", "mine")});
  registry.patch(parse_path("locks.deploy"), claim);
  CHECK(fault_from([&] { registry.patch(parse_path("locks.deploy"), claim); }) == Fault::test_failed);
}

TEST_CASE_FIXTURE(LiveState, "a scalar that replaces another is weighed, limited and heard as any write is") {
  set("m.s", "ab");
  registry.limit_bytes(registry.bytes() + 2);
  set("m.s", "abcd");
  CHECK(registry.bytes() == Weight::of(get("")).bytes());
  CHECK(fault_from([&] { set("m.s", "abcde"); }) == Fault::limit);
  node("m")->set("s", "", Access::item);
  CHECK(registry.bytes() == Weight::of(get("")).bytes());

  record(registry.root(), "m");
  set("m.s", 1);
  CHECK(news() == R"(set m.s "" 1)");

  const Ref cut_out = node("m");
  set("m", 0);
  cut_out->set("s", "longer than the limit allows", Access::item);
  CHECK(registry.bytes() == Weight::of(map_of({{"m", 0}})).bytes());
}
