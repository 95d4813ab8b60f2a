#include <algorithm>
#include <atomic>
#include <thread>

#include "kobject/revision.h"
#include "tests/kobject/live_support.h"

using namespace koine;
using namespace koine::testing;

namespace {

using Items = std::vector<Value>;

bool commit(const Ref& revision, const Value& seen, const Value& edited) {
  const Items arguments{seen, edited};
  return revision->call({.arguments = arguments}).as_boolean();
}

void edit(const Ref& container, const std::function<void(Items&)>& change, const Value& part = {}) {
  for (const Ref revision = revise(container, part);;) {
    const Value seen = revision->contents();
    Items items = seen.as_list().items;
    change(items);
    if (commit(revision, seen, list_of(items))) return;
  }
}

void append(const Ref& list, const Value& item) { list->splice(KObject::to_end, 0, std::span(&item, 1)); }

}  // namespace

TEST_CASE_FIXTURE(LiveState, "a revision keeps what was appended meanwhile, and starts again after other edits") {
  set("xs", list_of({1, 2, 3}));
  Ref revision = revise(node("xs"));
  append(node("xs"), 4);
  CHECK(commit(revision, list_of({1, 2, 3}), list_of({3, 2, 1})));
  CHECK(get("xs") == list_of({3, 2, 1, 4}));

  revision = revise(node("xs"));
  node("xs")->splice(0, 1, {});
  CHECK_FALSE(commit(revision, list_of({3, 2, 1, 4}), list_of({3, 1, 4})));
  CHECK(revision->contents() == list_of({2, 1, 4}));
  append(node("xs"), 5);
  CHECK_FALSE(commit(revision, list_of({2, 1, 4}), list_of({2, 1, 4, 2, 1, 4})));
  CHECK(get("xs") == list_of({2, 1, 4, 5}));
}

TEST_CASE_FIXTURE(LiveState, "what a revision only moves stays what it was") {
  set("xs", list_of({2.0, map_of({{"n", 1}}), 0}));
  const Ref inner = node("xs.1");
  CHECK(commit(revise(node("xs")), list_of({2, inner, 0}), list_of({inner, 0, 2})));
  inner->set("n", 7, Access::item);
  CHECK(get("xs") == list_of({map_of({{"n", 7}}), 0, 2.0}));

  edit(node("xs"), [](Items& items) { items = {items[2], items[0], items[0]}; });
  inner->set("n", 8, Access::item);
  CHECK(get("xs") == list_of({2.0, map_of({{"n", 8}}), map_of({{"n", 7}})}));
}

TEST_CASE_FIXTURE(LiveState, "the revision of a map conflicts only over the keys that it changes") {
  set("m", map_of({{"a", 1}, {"b", 2}}));
  Ref revision = revise(node("m"), list_of({"k"}));
  set("m.k", 1);
  CHECK_FALSE(commit(revision, list_of(), list_of({list_of({"k", 0})})));
  CHECK(revision->contents() == list_of({list_of({"k", 1})}));

  revision = revise(node("m"), -1);
  set("m.a", 5);
  CHECK(commit(revision, revision->contents(), list_of()));
  CHECK(get("m") == map_of({{"a", 5}, {"b", 2}}));

  edit(node("m"), [](Items& pairs) { pairs = {pairs[1], list_of({"c", 3}), pairs[0]}; });
  CHECK(get("m") == map_of({{"b", 2}, {"c", 3}, {"a", 5}}));
}

TEST_CASE_FIXTURE(LiveState, "a slow revision gets its turn beside a writer that never rests") {
  set("xs", list_of({-1, 0}));
  const Ref list = node("xs");
  std::atomic<bool> done = false;
  std::thread writer([&] {
    for (int n = 1; !done; ++n) list->set(-1, n, Access::item);
  });
  edit(list, [](Items& items) {
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
    items.erase(items.begin());
  });
  done = true;
  writer.join();
  CHECK(list->size() == 1);
  CHECK(get("xs.0") != Value(-1));
}

TEST_CASE_FIXTURE(LiveState, "a portion is counted as a splice is") {
  set("xs", list_of({1, 2, 3}));
  set("m", map_of({{"a", 1}, {"b", 2}, {"c", 3}, {"d", 4}}));
  CHECK(node("xs")->portion(-2, KObject::to_end) == list_of({2, 3}));
  CHECK(node("xs")->portion(7, 1) == list_of());
  CHECK(node("m")->portion(1, 2) == map_of({{"b", 2}, {"c", 3}}));
  CHECK(node("m")->portion(-1, 9) == map_of({{"d", 4}}));
  CHECK(node("m")->portion(4, 1) == map_of());
}
