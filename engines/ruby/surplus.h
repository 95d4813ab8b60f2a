#pragma once

#include <cstddef>
#include <optional>

#include "engines/ruby/crossing.h"
#include "kobject/kobject.h"

namespace koine::ruby {

/// Applies `Call::drops_surplus` for one callee. Guarded by the GVL.
class SurplusRule {
 public:
  /// How many of the arguments to pass. Raises where a dropped one looks as if it was meant as keywords.
  std::size_t count_to_pass(InRuby& ruby, VALUE callee, const Call& call);

 private:
  struct Capacity {
    std::size_t arguments;
    bool takes_keywords;
  };

  // Only a Proc's or a Method's, since a class may be reopened.
  std::optional<Capacity> known_;
  std::size_t known_required_ = 0;
};

}  // namespace koine::ruby
