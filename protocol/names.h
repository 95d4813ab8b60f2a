#pragma once

#include <cstring>
#include <string_view>

namespace koine {

/// For two of one size, which is from `Width` to twice that.
template <std::size_t Width>
bool have_same_ends(std::string_view one, std::string_view other) {
  const std::size_t last = one.size() - Width;
  return std::memcmp(one.data(), other.data(), Width) == 0 &&
         std::memcmp(one.data() + last, other.data() + last, Width) == 0;
}

/// As `==`, but with no call for the few bytes that the names of methods and parameters have.
[[gnu::always_inline]] inline bool is_same_name(std::string_view one, std::string_view other) {
  const std::size_t size = other.size();
  if (one.size() != size) return false;
  if (size < 2 || size > 16) return one == other;
  if (size < 4) return have_same_ends<2>(other, one);
  return size < 8 ? have_same_ends<4>(other, one) : have_same_ends<8>(other, one);
}

}  // namespace koine
