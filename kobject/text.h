#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

namespace koine {

inline bool is_ascii(std::string_view text) {
  constexpr std::uint64_t high_bits = 0x8080'8080'8080'8080;
  std::uint64_t word = 0;
  for (; text.size() >= sizeof word; text.remove_prefix(sizeof word)) {
    std::memcpy(&word, text.data(), sizeof word);
    if ((word & high_bits) != 0) return false;
  }
  for (const char byte : text) word |= static_cast<unsigned char>(byte);
  return (word & high_bits) == 0;
}

/// Whether a WTF-8 string holds a lone surrogate, and so is no UTF-8.
bool has_lone_surrogate(std::string_view text);

/// Any bytes as UTF-8, with U+FFFD for what is not. For messages and output, never for values.
std::string scrub_utf8(std::string_view bytes);

/// The length of the unfinished UTF-8 sequence that ends `bytes`, or 0.
std::size_t unfinished_utf8_tail(std::string_view bytes);

/// ASCII letters only.
std::string lower_case(std::string_view text);

}  // namespace koine
