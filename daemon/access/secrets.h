#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <string_view>

namespace koine {

using Digest = std::array<unsigned char, 32>;

/// SHA-256.
Digest digest_of(std::string_view token);

/// So many unguessable bytes, in hexadecimal. Throws where there is no randomness.
std::string random_hex(std::size_t bytes);

}  // namespace koine
