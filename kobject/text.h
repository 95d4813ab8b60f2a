#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace koine {

/// Whether a WTF-8 string holds a lone surrogate, and so is no UTF-8.
bool has_lone_surrogate(std::string_view text);

/// Any bytes as UTF-8, with U+FFFD for what is not. For messages and output, never for values.
std::string scrub_utf8(std::string_view bytes);

/// The length of the unfinished UTF-8 sequence that ends `bytes`, or 0.
std::size_t unfinished_utf8_tail(std::string_view bytes);

/// ASCII letters only.
std::string lower_case(std::string_view text);

}  // namespace koine
