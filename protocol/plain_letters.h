#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

namespace koine {

/// The first byte that does not stand for itself in a JSON string, or `end`. Where `Byte` is signed, no byte past ASCII
/// does.
template <class Byte>
const char* skip_plain_letters(const char* next, const char* end) {
  static_assert(sizeof(Byte) == 1 && std::endian::native == std::endian::little);
  using Block [[gnu::vector_size(16)]] = Byte;
  for (Block block; end - next >= std::ptrdiff_t{sizeof block};) {
    std::memcpy(&block, next, sizeof block);
    const auto marks = std::bit_cast<std::array<std::uint64_t, 2>>((block < ' ') | (block == '"') | (block == '\\'));
    if ((marks[0] | marks[1]) != 0)
      return next + (marks[0] != 0 ? std::countr_zero(marks[0]) : 64 + std::countr_zero(marks[1])) / 8;
    next += sizeof block;
  }
  while (next != end && static_cast<Byte>(*next) >= ' ' && *next != '"' && *next != '\\') ++next;
  return next;
}

}  // namespace koine
