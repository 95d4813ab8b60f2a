#pragma once

#include <algorithm>
#include <mutex>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "store/durability.h"
#include "store/edits.h"

namespace koine::stored {

/// What the commits that a full disk holds up have changed, so that the rest can still be read. Thread-safe.
class UnstoredPlaces {
 public:
  /// Notes commits as `put_commit` wrote them. With those noted before, they are all that wait up to `mark`.
  void add(std::string_view commits, Durability::Mark mark) {
    Places more;
    each_commit(commits, [&](std::uint64_t, std::string_view edits) {
      each_place(edits, [&](const Path& path) { more.insert(steps_of(path)); });
    });
    const std::lock_guard lock(mutex_);
    places_.merge(more);
    mark_ = mark;
  }

  void clear() {
    const std::lock_guard lock(mutex_);
    places_.clear();
    mark_ = 0;
  }

  /// Whether a write up to `mark` may have changed something at, under or above `path`.
  [[nodiscard]] bool may_touch(std::span<const Value> path, Durability::Mark mark) const {
    auto steps = steps_of(path);
    const std::lock_guard lock(mutex_);
    if (mark > mark_) return true;
    const auto next = places_.lower_bound(steps);
    if (next != places_.end() && std::ranges::mismatch(steps, *next).in1 == steps.end()) return true;
    for (; !steps.empty(); steps.pop_back()) {
      if (places_.contains(steps)) return true;
    }
    return false;
  }

 private:
  using Places = std::set<std::vector<std::string>>;

  static std::vector<std::string> steps_of(std::span<const Value> path) {
    std::vector<std::string> steps(path.size());
    std::ranges::transform(path, steps.begin(), step_text);
    return steps;
  }

  mutable std::mutex mutex_;
  Places places_;
  Durability::Mark mark_ = 0;
};

}  // namespace koine::stored
