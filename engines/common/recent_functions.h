#pragma once

#include <algorithm>
#include <array>

#include "kobject/value.h"

namespace koine {

/// A call of a method or of a name reads it first, and making its KObject costs more than the call does. So an engine
/// keeps the latest few, under its lock, but never through a full collection.
class RecentFunctions {
 public:
  void keep(const Ref& function) {
    if (std::ranges::find(kept_, function) == kept_.end()) kept_[count_++ % kept_.size()] = function;
  }
  /// Null where none is wanted.
  template <class Wanted>
  [[nodiscard]] Ref find(const Wanted& is_wanted) const {
    const auto found =
        std::ranges::find_if(kept_, [&](const Ref& function) { return function && is_wanted(*function); });
    return found != kept_.end() ? *found : nullptr;
  }
  void forget() { kept_ = {}; }

 private:
  std::array<Ref, 16> kept_;
  std::size_t count_ = 0;
};

}  // namespace koine
