#pragma once

#include <cstdint>
#include <string_view>

namespace koine {

/// FNV-1a, for the caches of records' keys. On a few bytes it is several times as quick as a call of `std::hash`.
inline std::uint32_t hash_name(std::string_view name, std::uint32_t seed = 0x811C'9DC5) {
  for (const char byte : name) seed = (seed ^ static_cast<unsigned char>(byte)) * 0x0100'0193U;
  return seed;
}

}  // namespace koine
