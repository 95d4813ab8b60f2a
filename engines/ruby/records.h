#pragma once

#include <span>

#include "engines/ruby/crossing.h"

namespace koine::ruby {

struct Pair {
  VALUE key;
  VALUE value;
};

/// A new Hash. The pairs must lie on the stack, where the collector finds them, and their keys be frozen Strings.
VALUE hash_of_pairs(InRuby& ruby, std::span<const Pair> pairs);

/// The same for keys that last for good, and that are likely to come together again.
VALUE hash_of_recurring_keys(InRuby& ruby, std::span<const Pair> pairs);

/// Whether this Ruby lays a small Hash out as records.cpp assumes.
VALUE has_known_hashes(InRuby& ruby);

}  // namespace koine::ruby
