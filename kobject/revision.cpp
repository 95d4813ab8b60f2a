#include "kobject/revision.h"

#include <algorithm>
#include <ranges>
#include <unordered_map>

#include "kobject/activity_frame.h"

namespace koine {
namespace {

using namespace std::chrono_literals;
using Items = std::span<const Value>;
using Type = Value::Type;

constexpr int attempts_before_precedence = 3;
constexpr auto longest_precedence = 1s;
constexpr std::chrono::milliseconds longest_insertion{50};
/// Ends a method whose own block edits the container.
constexpr int most_attempts = 100'000;

Items items_of(const Value& list) {
  if (!list.is(Type::list)) throw Error(Fault::invalid, "a revision takes lists");
  return list.as_list().items;
}

Items pair_in(const Value& item) {
  const Items pair = items_of(item);
  if (pair.size() != 2) throw Error(Fault::invalid, "the revision of a map takes pairs");
  return pair;
}

class Revision final : public KObject {
 public:
  Revision(Ref container, Value part)
      : KObject("koine", "revision", {.kind = Kind::function}),
        container_(std::move(container)),
        part_(std::move(part)) {
    read();
  }

  Value contents() override { return before_; }

  Value call(const Call& call) override {
    if (call.arguments.size() != 2 || items_of(call.arguments[0]).size() != items_of(before_).size()) {
      throw Error(Fault::invalid, "a revision takes its contents, and what they became");
    }
    const Items seen = items_of(call.arguments[0]);
    const Items edited = items_of(call.arguments[1]);
    const auto precedence = std::move(precedence_);
    if (container_->kind() == Kind::list ? store_items(seen, edited) : store_pairs(seen, edited)) return true;
    start_again();
    return false;
  }

 private:
  void read() {
    read_at_ = Clock::now();
    if (container_->kind() == Kind::list) {
      before_ = container_->contents();
      return;
    }
    std::vector<Value> pairs;
    if (part_.is(Type::list)) {
      for (const Value& key : items_of(part_)) {
        if (auto value = container_->entry_at(key)) pairs.push_back(Value::list({key, std::move(*value)}));
      }
    } else {
      const Value map = part_.is(Type::integer) ? container_->portion(part_.as_integer(), 1) : container_->contents();
      for (const auto& [key, value] : map.as_map().entries) pairs.push_back(Value::list({key, value}));
    }
    before_ = Value::list(std::move(pairs));
  }

  void start_again() {
    check_stop();
    if (++attempts_ == most_attempts) {
      throw Error(Fault::limit, "this " + container_->type_name() + " kept changing while a method edited it");
    }
    // Quick writers would otherwise starve a slow method.
    const auto needed = 4 * (Clock::now() - read_at_) + 5ms;
    if (attempts_ >= attempts_before_precedence && needed < longest_precedence) {
      precedence_ = container_->take_precedence(needed);
    }
    read();
  }

  /// Writes only the stretch that differs, so that observers hear of no more than changed.
  bool store_items(Items seen, Items edited) {
    const auto head = static_cast<std::size_t>(std::ranges::mismatch(seen, edited).in1 - seen.begin());
    const auto tail =
        static_cast<std::size_t>(std::mismatch(seen.rbegin(), seen.rend() - std::ssize(seen.first(head)),
                                               edited.rbegin(), edited.rend() - std::ssize(seen.first(head)))
                                     .first -
                                 seen.rbegin());
    const Items leaving = seen.subspan(head, seen.size() - head - tail);
    const Items incoming = edited.subspan(head, edited.size() - head - tail);
    if (leaving.empty() && incoming.empty()) return true;

    const Items before = items_of(before_);
    std::unordered_map<Value, std::vector<std::size_t>, ValueHash> places;
    for (std::size_t index = leaving.size(); index-- > 0;) places[leaving[index]].push_back(head + index);
    std::vector<Value> items;
    items.reserve(incoming.size());
    for (const Value& item : incoming) {
      const auto found = places.find(item);
      if (found == places.end() || found->second.empty()) {
        items.push_back(item);
      } else {
        items.push_back(before[found->second.back()]);
        found->second.pop_back();
      }
    }
    // Another revision's growth looks like an append, so of two that grow the list one must start again.
    return container_->splice_if({.expected = before,
                                  .allows_appends = incoming.size() <= leaving.size(),
                                  .start = head,
                                  .count = leaving.size(),
                                  .items = items});
  }

  bool store_pairs(Items seen, Items edited) {
    const Items before = items_of(before_);
    std::unordered_map<Value, std::size_t, ValueHash> places;
    for (std::size_t index = 0; index < seen.size(); ++index) places.emplace(pair_in(seen[index])[0], index);

    std::vector<bool> stays(seen.size());
    std::vector<KeyEdit> writes;
    std::size_t next_in_order = 0;
    for (const Value& item : edited) {
      const Items pair = pair_in(item);
      const auto found = places.find(pair[0]);
      if (found == places.end()) {
        writes.push_back({.key = pair[0], .after = pair[1]});
        if (part_.is_null()) next_in_order = seen.size();
        continue;
      }
      const std::size_t index = found->second;
      const Items old = pair_in(before[index]);
      const bool changed = pair[1] != pair_in(seen[index])[1];
      // A key that is out of order is removed, and added at the end.
      stays[index] = !part_.is_null() || index >= next_in_order;
      next_in_order = stays[index] ? index + 1 : seen.size();
      if (changed || !stays[index]) writes.push_back({old[0], old[1], changed ? pair[1] : old[1]});
    }

    std::vector<KeyEdit> edits;
    for (std::size_t index = 0; index < seen.size(); ++index) {
      const Items old = pair_in(before[index]);
      if (!stays[index] && places.at(pair_in(seen[index])[0]) == index) edits.push_back({old[0], old[1]});
    }
    std::ranges::move(writes, std::back_inserter(edits));
    return edits.empty() || container_->edit_if(edits);
  }

  Ref container_;
  Value part_;
  Value before_;
  Clock::time_point read_at_;
  int attempts_ = 0;
  std::shared_ptr<void> precedence_;
};

}  // namespace

std::size_t insert_items(KObject& list, std::int64_t start, std::span<const Value> items) {
  if (auto* distant = dynamic_cast<DistantList*>(&list)) return distant->insert(start, items);
  const auto precedence = list.take_precedence(longest_insertion);
  list.splice(start, 0, items);
  return list.size();
}

Ref revise(Ref container, Value part) {
  if (container->kind() != Kind::list && container->kind() != Kind::map) {
    throw Error(Fault::invalid, "only a list or a map can be revised");
  }
  return std::make_shared<Revision>(std::move(container), std::move(part));
}

}  // namespace koine
