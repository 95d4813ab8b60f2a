#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace koine {

/// FNV-1a. On a few bytes it is several times as quick as a call of `std::hash`.
inline std::uint32_t hash_name(std::string_view text) {
  std::uint32_t hash = 0x811C'9DC5;
  for (const char byte : text) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x0100'0193U;
  return hash;
}

/// A short text that keeps crossing between languages, such as a record's key or a method's name. A Value holds it by
/// its address, and an engine finds its own form of it by its index. A text has one at most, which lasts for good.
struct Name {
  static constexpr std::size_t longest = 40;
  static constexpr std::uint32_t most = 4096;

  /// Null for a longer text, and for a new one once there are `most`. Takes no lock.
  static const Name* of(std::string_view text);

  std::string text;
  std::uint32_t hash;
  /// Below `most`.
  std::uint32_t index;
};

}  // namespace koine
