#include "kobject/observe/mirror.h"

#include <algorithm>
#include <random>
#include <thread>

#include "tests/kobject/live_support.h"

using namespace koine;
using namespace koine::testing;

namespace {

/// Keeps a copy by applying each revision to a registry of its own, and checks every `old` on the way.
struct Copy {
  Registry store;
  std::shared_ptr<Mirror> mirror;
  std::uint64_t revision = 0;
  /// The revision of the last snapshot, which stands in for those that were skipped.
  std::uint64_t caught_up_at = 0;

  Copy(const Ref& root, const Value& path)
      : mirror(Mirror::start(root, parse_path(path), [this](const Revision& next) { apply(next); })) {
    store.set(Path{"copy"}, mirror->snapshot().value);
  }
  Copy(const Copy&) = delete;
  Copy& operator=(const Copy&) = delete;
  ~Copy() { mirror->cancel(); }

  void apply(const Revision& next) {
    CHECK(next.number == ++revision);
    if (next.number <= caught_up_at) return;
    if (next.skipped) {
      const Mirror::Snapshot whole = mirror->snapshot();
      caught_up_at = whole.revision;
      return store.set(Path{"copy"}, whole.value);
    }
    for (const PatchStep& change : next.steps) {
      std::string pointer = "/copy";
      for (const Value& key : change.path) pointer += "/" + path_text(std::span(&key, 1));
      std::vector<Value> steps;
      if (change.old) steps.push_back(step("test", pointer.c_str(), *change.old));
      const char* const op = !change.value ? "remove" : change.old ? "replace" : "add";
      steps.push_back(step(op, pointer.c_str(), change.value.value_or(Value())));
      CHECK_NOTHROW(store.patch({}, list_of(steps)));
    }
  }

  [[nodiscard]] Value value() const { return value_at(store.root(), Path{"copy"}, Pass::copy); }
};

class RandomEditor {
 public:
  RandomEditor(Registry& registry, unsigned seed) : registry_(registry), random_(seed) {}

  void edit() {
    const Ref node = some_node();
    const int choice = below(6);
    // Another thread may have made the edit impossible.
    fault_from([&] {
      if (choice == 0) {
        registry_.patch({},
                        list_of({step("add", "/a", some_value(2)), step("move", "/b", "/a/0"), step("add", "/c", 1)}));
      } else if (choice == 1) {
        node->remove(some_key(), Access::either);
      } else if (node->kind() == Kind::list && choice > 2) {
        node->splice(below(5) - 2, below(2), std::vector<Value>(static_cast<std::size_t>(below(3)), some_value(2)));
      } else {
        node->set(some_key(), some_value(3), Access::item);
      }
    });
  }

 private:
  int below(int bound) { return static_cast<int>(random_() % static_cast<unsigned>(bound)); }
  Value some_key() {
    return std::vector<Value>{"a", "a", "b", "b", 0, 1, "1", "$k"}.at(static_cast<std::size_t>(below(8)));
  }

  Value some_value(int depth) {
    const int choice = depth == 0 ? 0 : below(4);
    if (choice == 0) return below(100);
    if (choice == 1) return list_of({some_value(depth - 1), some_value(depth - 1)});
    return map_of({{"a", some_value(depth - 1)}, {"b", some_value(depth - 1)}});
  }

  Ref some_node() {
    Ref node = registry_.root();
    for (int steps = below(8); steps > 0; --steps) {
      const auto next = node->get(some_key(), Access::either, Pass::live);
      if (next && next->is(Value::Type::object)) node = next->as_object();
    }
    return node;
  }

  Registry& registry_;
  std::mt19937 random_;
};

}  // namespace

TEST_CASE_FIXTURE(LiveState, "mirrors of several paths end equal after random edits from racing threads") {
  const std::vector<std::string> paths{"", "a", "a.b", "a.1", "b.0.a", "b.a.1"};
  std::vector<std::unique_ptr<Copy>> copies;
  copies.reserve(paths.size());
  for (const std::string& path : paths) copies.push_back(std::make_unique<Copy>(registry.root(), path));
  observe(registry.root(), "a", [](const Change&) {}, {.prior = true});

  for (unsigned round = 0; round < 20; ++round) {
    {
      const auto write = [&](unsigned seed) {
        RandomEditor editor(registry, seed);
        for (int n = 0; n < 100; ++n) editor.edit();
      };
      const std::jthread other(write, 2 * round);
      write(2 * round + 1);
    }
    for (std::size_t index = 0; index < paths.size(); ++index) {
      CAPTURE(paths[index]);
      CHECK(copies[index]->value() == find_at(registry.root(), parse_path(paths[index]), Pass::copy).value_or(Value()));
    }
  }
}

TEST_CASE_FIXTURE(LiveState, "a change inside a map that JSON cannot hold replaces that map whole") {
  set("doc.table", map_of({{1, list_of()}}));
  std::vector<std::string> places;
  const auto mirror = Mirror::start(registry.root(), {"doc"}, [&](const Revision& revision) {
    places.push_back(path_text(revision.steps.at(0).path));
  });
  set("doc.table.1.0", "deep");
  node("doc.table")->remove(1, Access::item);
  set("doc.table.plain", 1);
  set("doc.table.$k", 1);
  mirror->cancel();
  CHECK(places == std::vector<std::string>{"table", "table", "table.plain", "table"});
}

TEST_CASE_FIXTURE(LiveState, "a mirror follows its path into an object and out again") {
  const auto oven = std::make_shared<Instance>(std::map<std::string, Value>{{"heat", 1}});
  Copy copy(registry.root(), "oven.heat");
  set("oven", oven);
  CHECK(copy.value() == Value(1));
  oven->set("heat", 2, Access::member);
  CHECK(copy.value() == Value(2));
  set("oven", map_of({{"heat", 3}}));
  CHECK(copy.value() == Value(3));
  CHECK(oven->hooked().empty());
}
