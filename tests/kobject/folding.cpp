#include <algorithm>
#include <limits>
#include <random>
#include <thread>

#include "kobject/copier.h"
#include "kobject/registry/node.h"
#include "tests/kobject/live_support.h"

using namespace koine;
using namespace koine::testing;

namespace {

struct Folding : LiveState {
  [[nodiscard]] Node& root() const { return static_cast<Node&>(*registry.root()); }

  /// Makes every node so far old enough to be folded.
  void age() {
    for (std::size_t count = 0; count <= TreeMutex::spared_nodes; ++count) set("filler", list_of());
    registry.root()->remove("filler", Access::item);
  }

  [[nodiscard]] bool is_folded(const Value& wanted) const {
    bool folded = false;
    root().skim(root().lock(), [&](const Value& key, const Slot& slot) {
      if (key == wanted) folded = slot.node == nullptr;
    });
    return folded;
  }
};

std::vector<Value> assorted_data() {
  using Limits = std::numeric_limits<std::int64_t>;
  std::vector<Value> all{Value(), true, false, -0.0, 1.5, Instant{.seconds = -5, .nanoseconds = 999'999'999}};
  all.insert(all.end(), {0, -1, 116, 117, 128, 2147483647, 2147483648, -2147483649, Limits::min(), Limits::max()});
  all.insert(all.end(), {Value::integer(true, std::string(9, 'z')), list_of(), map_of({{1, list_of({"a"})}})});
  for (const std::size_t size : {0, 10, 11, 14, 15, 127, 128, 507, 508}) {
    all.emplace_back(std::string(size, '\0'));
    all.emplace_back(Bytes{std::string(size, '\xFF')});
  }
  return all;
}

}  // namespace

TEST_CASE_FIXTURE(Folding, "any data comes back exactly and weighs the same, folded or not") {
  CHECK(registry.bytes() == Weight::of(map_of()).bytes());
  for (const Value& datum : assorted_data()) {
    const Value data = map_of({{datum, list_of({datum})}});
    set("k", data);
    const std::size_t bytes = Weight::of(map_of({{"k", data}})).bytes();
    CHECK(registry.bytes() == bytes);
    age();
    CHECK(get("k") == data);
    CHECK(node("k")->get(datum, Access::item, Pass::live)->as_object()->get(0, Access::item, Pass::copy) == datum);
    CHECK(registry.bytes() == bytes);
    registry.root()->remove("k", Access::item);
    CHECK(registry.bytes() == Weight::of(map_of()).bytes());
  }
}

TEST_CASE_FIXTURE(Folding, "any data that is written unheard takes the place of any other, and weighs the same") {
  std::vector<Value> all = assorted_data();
  for (const Value& datum : assorted_data()) all.push_back(map_of({{datum, list_of({datum, map_of()})}}));
  all.emplace_back(std::string(9000, 'x'));
  const Path path{"k"};
  std::size_t unheard = 0;
  for (const Value& before : all) {
    for (const Value& after : all) {
      set("k", before);
      const bool is_written = root().overwrite_unheard(root().lock(), path, after);
      const Value& expected = is_written ? after : before;
      unheard += is_written ? 1 : 0;
      REQUIRE(get("k") == expected);
      REQUIRE(registry.bytes() == Weight::of(map_of({{"k", expected}})).bytes());
    }
  }
  CHECK(unheard > all.size() * all.size() * 3 / 4);
}

TEST_CASE_FIXTURE(Folding, "an unheard write lets go of a held map, and keeps to the limits") {
  set("k", map_of({{"n", 1}}));
  const Ref held = node("k");
  REQUIRE(root().overwrite_unheard(root().lock(), Path{"k"}, list_of({2})));
  const std::size_t bytes = registry.bytes();
  held->set("more", "text", Access::item);
  CHECK(held->pass(Pass::copy) == map_of({{"n", 1}, {"more", "text"}}));
  CHECK(get("k") == list_of({2}));
  CHECK(registry.bytes() == bytes);

  const Path deep(copy_limits().nesting - 1, "a");
  // The second write unfolds the maps on the way.
  for (const int number : {0, 1}) registry.set(deep, number);
  CHECK_FALSE(root().overwrite_unheard(root().lock(), deep, list_of({list_of()})));
  CHECK(root().overwrite_unheard(root().lock(), deep, list_of()));
  root().tree()->most_bytes = registry.bytes();
  CHECK_FALSE(root().overwrite_unheard(root().lock(), Path{"k"}, list_of({2, 3})));
}

TEST_CASE_FIXTURE(Folding, "a small list or map is folded while it is idle, and copying it leaves it so") {
  set("k", map_of({{"xs", list_of({1, 2})}}));
  age();
  CHECK(is_folded("k"));
  CHECK(get("") == map_of({{"k", get("k")}}));
  CHECK(registry.root()->has("k", Access::item));
  CHECK(registry.root()->keys().size() == 1);
  CHECK(is_folded("k"));

  set("k.xs.2", 3);
  CHECK_FALSE(is_folded("k"));
  age();
  CHECK(is_folded("k"));
  CHECK(get("k") == map_of({{"xs", list_of({1, 2, 3})}}));
}

TEST_CASE_FIXTURE(Folding, "what is held, observed, large or not plain is never folded") {
  for (const char* key : {"held", "above", "observed"}) set(key, map_of({{"xs", list_of()}}));
  set("long", list_of(std::vector<Value>(Cell::most_values, 0)));
  set("wide", list_of({std::string(300, 'a'), std::string(300, 'b')}));
  set("live", list_of({std::make_shared<Instance>()}));
  const Ref held = node("held");
  const Ref inner = node("above.xs");
  record(node("observed"), "n");
  age();
  for (const Value& key : registry.root()->keys()) CHECK_FALSE(is_folded(key));
  CHECK(node("held") == held);
  inner->set(0, 1, Access::item);
  CHECK(get("above.xs") == list_of({1}));
  set("observed.n", 1);
  CHECK(news() == "set n null 1");
}

TEST_CASE_FIXTURE(Folding, "what was held at its turn is folded once it is let go") {
  set("k", list_of({1}));
  Ref held = node("k");
  age();
  CHECK_FALSE(is_folded("k"));
  held.reset();
  age();
  CHECK(is_folded("k"));
}

TEST_CASE_FIXTURE(Folding, "a thread that only tries the lock folds too, and gives up where it is held") {
  set("k", list_of({1}));
  for (std::size_t count = 0; count < TreeMutex::spared_nodes; ++count) set("filler", list_of());
  TreeMutex& mutex = root().tree()->mutex;
  const InTree lock(mutex, std::try_to_lock);
  REQUIRE(lock.owns_lock());
  root().skim(lock, [](const Value& key, const Slot& slot) { CHECK((slot.node == nullptr) == (key == "k")); });
  std::thread([&] { CHECK_FALSE(mutex.try_lock()); }).join();
}

TEST_CASE_FIXTURE(Folding, "a path is observed, and nesting is limited, through what is folded") {
  set("k", map_of({{"xs", list_of({1})}}));
  record(registry.root(), "k.xs.0");
  age();
  REQUIRE(is_folded("k"));
  set("k.xs.0", 2);
  age();
  set("k", 0);
  CHECK(news() == "set k.xs.0 1 2; set k.xs.0 2 null");

  const Value three_deep = list_of({list_of({list_of()})});
  registry.set(Path(copy_limits().nesting - 3, "a"), three_deep);
  CHECK(fault_from([&] { registry.set(Path(copy_limits().nesting - 2, "b"), three_deep); }) == Fault::limit);
}

TEST_CASE_FIXTURE(Folding, "a list follows a vector through splices anywhere") {
  std::seed_seq seed{1};
  std::mt19937 random(seed);
  std::vector<Value> model;
  set("xs", list_of());
  const Ref list = node("xs");
  for (int turn = 0; turn < 4000; ++turn) {
    const bool grows = turn % 400 < 200;
    const std::size_t start = random() % (model.size() + 1);
    const std::size_t count = std::min<std::size_t>(random() % (grows ? 2 : 6), model.size() - start);
    const std::vector<Value> items(random() % 4, turn % 2 == 0 ? list_of({turn}) : Value(turn));
    const auto at = model.begin() + static_cast<std::ptrdiff_t>(start);
    const auto end = at + static_cast<std::ptrdiff_t>(count);
    const Value taken = list_of(list->splice(at - model.begin(), end - at, items));
    REQUIRE(expand(taken, Pass::copy) == list_of({at, end}));
    model.insert(model.erase(at, end), items.begin(), items.end());
    if (turn % 100 == 0) age();
    REQUIRE(get("xs") == list_of(model));
    REQUIRE(registry.bytes() == Weight::of(get("")).bytes());
  }
}

TEST_CASE_FIXTURE(Folding, "a map that shrinks keeps its order and its children, also when that is taken back") {
  constexpr int size = 3000;
  std::vector<Entry> entries;
  std::vector<Value> removals;
  for (int number = 0; number < size; ++number) {
    const std::string key = "k" + std::to_string(number);
    entries.emplace_back(key, list_of({number}));
    if (number % 1000 != 500) removals.push_back(step("remove", ("/" + key).c_str()));
  }
  std::seed_seq seed{1};
  std::ranges::shuffle(removals, std::mt19937(seed));
  set("m", map_of(entries));
  const Ref child = node("m.k2500");

  removals.push_back(step("test", "/k500", 0));
  CHECK(fault_from([&] { registry.patch(parse_path("m"), list_of(removals)); }) == Fault::test_failed);
  CHECK(get("m") == map_of(entries));
  removals.pop_back();
  registry.patch(parse_path("m"), list_of(removals));
  CHECK(get("m") == map_of({entries[500], entries[1500], entries[2500]}));

  record(registry.root(), "m.k2500");
  child->set(0, 0, Access::item);
  CHECK(news() == "set m.k2500.0 2500 0");
}

TEST_CASE_FIXTURE(Folding, "no edit is lost while other threads fold its list") {
  constexpr std::size_t lists = 2 * TreeMutex::spared_nodes;
  set("all", list_of(std::vector<Value>(lists, list_of())));
  const Ref all = node("all");
  const auto append_to_each = [&] {
    for (std::size_t index = 0; index < lists; ++index) {
      all->get(index, Access::item, Pass::live)->as_object()->splice(KObject::to_end, 0, std::vector<Value>{1});
    }
  };
  {
    const std::jthread first(append_to_each);
    const std::jthread second(append_to_each);
    append_to_each();
  }
  CHECK(get("all") == list_of(std::vector<Value>(lists, list_of({1, 1, 1}))));
}
