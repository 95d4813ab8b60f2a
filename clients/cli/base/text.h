#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace koine::cli {

/// ASCII letters only.
std::string in_lower_case(std::string_view text);

/// The pieces between any of the separators, less empty ones. They point into `text`.
std::vector<std::string_view> split(std::string_view text, std::string_view separators);

std::string join(const std::vector<std::string>& pieces, std::string_view separator);

std::string_view without_byte_order_mark(std::string_view text);

/// The words of the `#!` line that starts the text, if one does.
std::vector<std::string_view> shebang_words(std::string_view text);

/// What follows the last slash.
std::string_view base_name(std::string_view path);

/// The length of the longest start of `text` that is UTF-8.
std::size_t utf8_length(std::string_view text);

inline bool is_utf8(std::string_view text) { return utf8_length(text) == text.size(); }

}  // namespace koine::cli
