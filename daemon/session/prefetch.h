#pragma once

#include <cstddef>

namespace koine {

/// Has the processor begin to load that memory, which is about to be used. It reads nothing, so the memory may be
/// another thread's, or gone.
inline void prefetch_bytes(const void* start, std::size_t count) {
  constexpr std::size_t cache_line = 64;
  const auto* const bytes = static_cast<const char*>(start);
  for (std::size_t at = 0; at < count; at += cache_line) __builtin_prefetch(bytes + at);
  __builtin_prefetch(bytes + count - 1);
}

template <class... Objects>
void prefetch_objects(const Objects&... objects) {
  (prefetch_bytes(&objects, sizeof objects), ...);
}

}  // namespace koine
