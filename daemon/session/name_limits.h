#pragma once

#include <cstddef>

namespace koine {

/// In bytes, of a sandbox that a guest names.
inline constexpr std::size_t longest_guests_name = 1024;

}  // namespace koine
