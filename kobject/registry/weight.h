#pragma once

#include <cstddef>

#include "kobject/value.h"

namespace koine {

/// About what each key and value takes in memory besides its payload, and a list or map while it has a node.
inline constexpr std::size_t value_bytes = 32;
inline constexpr std::size_t node_bytes = 256;

/// How much a part of the registry holds, at all depths. Keys count as values do.
struct Weight {
  std::size_t values = 0;
  /// Those of the values that are lists and maps, and those that are scripts' objects.
  std::size_t containers = 0;
  std::size_t objects = 0;
  /// The bytes of strings, bytes and big integers.
  std::size_t payload = 0;

  /// Of a key, or of a value that is no node. Expects no cycle.
  static Weight of(const Value& value);

  Weight& operator+=(const Weight& more);
  /// It wraps around, so a difference may be added whichever side was the greater.
  Weight& operator-=(const Weight& less);
  /// About what it takes in memory.
  [[nodiscard]] std::size_t bytes() const;
  /// Whether it is plain data that takes only microseconds to copy or to free, so that others may wait meanwhile.
  [[nodiscard]] bool is_little_and_plain() const;
};

}  // namespace koine
