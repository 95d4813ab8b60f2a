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
  std::size_t count_to_pass(InRuby& ruby, VALUE callee, const Call& call) {
    const std::size_t count = call.arguments.size();
    if (!call.drops_surplus || count == 0) return count;
    const bool fits = known_ ? count <= known_->arguments : count <= known_required_ && !may_mean_keywords(call);
    return fits ? count : count_within_capacity(ruby, callee, call);
  }

 private:
  /// One with a function among its values is no plain data, and so comes live.
  static bool is_object_literal(const Value& argument) {
    if (!argument.is(Value::Type::object)) return argument.is(Value::Type::map);
    return !argument.is_pinned() && argument.as_object()->type_name() == "Object";
  }
  static bool may_mean_keywords(const Call& call) {
    return !call.keywords.empty() || is_object_literal(call.arguments.back());
  }

  std::size_t count_within_capacity(InRuby& ruby, VALUE callee, const Call& call);

  struct Capacity {
    std::size_t arguments;
    bool takes_keywords;
  };

  // Only a Proc's or a Method's, since a class may be reopened.
  std::optional<Capacity> known_;
  std::size_t known_required_ = 0;
};

}  // namespace koine::ruby
