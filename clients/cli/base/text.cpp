#include "clients/cli/base/text.h"

#include <algorithm>
#include <cctype>
#include <cwchar>
#include <locale>

namespace koine::cli {

std::string in_lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) letter = std::tolower(letter, std::locale::classic());
  return lower;
}

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> pieces;
  for (auto start = text.find_first_not_of(separators); start != std::string_view::npos;) {
    const auto end = text.find_first_of(separators, start);
    pieces.push_back(text.substr(start, end - start));
    start = text.find_first_not_of(separators, end);
  }
  return pieces;
}

std::string join(const std::vector<std::string>& pieces, std::string_view separator) {
  std::string joined;
  for (const std::string& piece : pieces) {
    if (&piece != &pieces.front()) joined += separator;
    joined += piece;
  }
  return joined;
}

std::string_view without_byte_order_mark(std::string_view text) {
  constexpr std::string_view mark = "\xEF\xBB\xBF";
  return text.starts_with(mark) ? text.substr(mark.size()) : text;
}

std::vector<std::string_view> shebang_words(std::string_view text) {
  if (!text.starts_with("#!")) return {};
  return split(text.substr(0, text.find_first_of("\r\n")).substr(2), " \t");
}

std::string_view base_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::size_t utf8_length(std::string_view text) {
  const auto& decoder = std::use_facet<std::codecvt<char32_t, char8_t, std::mbstate_t>>(std::locale::classic());
  const std::u8string bytes(text.begin(), text.end());
  std::mbstate_t state{};
  return decoder.length(state, bytes.data(), bytes.data() + bytes.size(), bytes.size());
}

}  // namespace koine::cli
