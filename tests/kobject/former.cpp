#include <random>

#include "kobject/registry/node.h"
#include "tests/kobject/live_support.h"

using namespace koine;
using namespace koine::testing;

namespace {

/// A map that is too large to be copied at once, and an observer that keeps what each patch replaced.
struct LargeMap : LiveState {
  std::vector<Ref> olds;

  LargeMap() {
    set("doc", map_of({{"list", list_of({0, map_of()})}, {"n", 0}}));
    for (int key = 0; key < 200; ++key) set("doc.k" + std::to_string(key), key);
    observe(registry.root(), "doc", [this](const Change& change) {
      if (change.path.size() == 1) olds.push_back(change.old.as_object());
    });
  }

  void patch(int n) {
    registry.patch({{"doc"}}, list_of({step("replace", "/n", n), step("add", "/list/0", list_of({n}))}));
  }

  [[nodiscard]] std::size_t journals() const {
    return std::static_pointer_cast<Node>(registry.root())->tree()->journals;
  }
};

}  // namespace

TEST_CASE_FIXTURE(LargeMap, "the old value of a patch is copied only once it is needed, and is then its reader's own") {
  const Value before = get("doc");
  patch(1);
  set("doc.fresh", 1);
  node("doc")->remove("k7", Access::item);
  const Ref old = olds.at(0);
  CHECK(old->get("n", Access::item, Pass::live) == Value(0));
  CHECK(old->get("k7", Access::item, Pass::live) == Value(7));
  CHECK_FALSE(old->has("fresh", Access::item));
  CHECK(journals() == 1);

  CHECK(to_text(old->pass(Pass::copy)) == to_text(before));
  CHECK(journals() == 0);
  old->set("n", 5, Access::item);
  CHECK(old->get("n", Access::item, Pass::live) == Value(5));
  CHECK(get("doc.n") == Value(1));
}

TEST_CASE_FIXTURE(LargeMap, "an old value that nobody keeps leaves no journal") {
  patch(1);
  olds.clear();
  CHECK(journals() == 0);
}

TEST_CASE_FIXTURE(LargeMap, "old values stay what they were through random edits, failed patches and warnings") {
  observe(registry.root(), "doc", [](const Change&) {}, {.prior = true});
  olds.clear();
  std::seed_seq seed{5};
  std::mt19937 random(seed);
  std::vector<std::string> expected;
  const auto check_and_drop = [&](std::size_t index) {
    CHECK(to_text(olds.at(index)->pass(Pass::copy)) == expected.at(index));
    olds.erase(olds.begin() + static_cast<std::ptrdiff_t>(index));
    expected.erase(expected.begin() + static_cast<std::ptrdiff_t>(index));
  };
  for (int round = 0; round < 1500; ++round) {
    const std::string key = "k" + std::to_string(random() % 200);
    const auto choice = random() % 8;
    if (choice == 0) {
      expected.push_back(to_text(get("doc")));
      patch(round);
    } else if (choice == 1 && !olds.empty()) {
      check_and_drop(random() % olds.size());
    } else if (choice == 2) {
      node("doc")->remove(key, Access::item);
    } else if (choice == 3) {
      CHECK(fault_from([&] { registry.patch({{"doc"}}, list_of({step("remove", "/list"), step("test", "/n")})); }));
    } else if (choice == 4) {
      // What came out is still edited.
      const auto taken = node("doc.list")->splice(0, 1, std::vector<Value>{list_of(), round});
      if (taken.at(0).is(Value::Type::object)) taken[0].as_object()->set(0, "late", Access::item);
    } else if (choice == 5) {
      // Enough to outgrow a journal now and then.
      set("doc.text", std::string(std::size_t{100'000}, 'x'));
      set("doc.text", round);
    } else {
      set("doc." + key, map_of());
      set("doc." + key + ".deep", round);
    }
  }
  while (!olds.empty()) check_and_drop(0);
  CHECK(journals() == 0);
}
