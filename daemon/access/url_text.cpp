#include "daemon/access/url_text.h"

#include <algorithm>
#include <charconv>
#include <map>
#include <ranges>

#include "kobject/text.h"

namespace koine {
namespace {

struct Unescaped {
  std::string text;
  /// If not, a percent sign stands for itself somewhere.
  bool is_well_formed = true;
};

Unescaped unescape(std::string_view text) {
  Unescaped result;
  for (std::size_t at = 0; at < text.size(); ++at) {
    auto byte = static_cast<unsigned char>(text[at]);
    if (byte == '%') {
      const std::string_view digits = text.substr(at + 1, 2);
      unsigned char meant = 0;
      const char* const stop = std::from_chars(digits.begin(), digits.end(), meant, 16).ptr;
      if (stop - digits.begin() == 2) {
        byte = meant;
        at += 2;
      } else {
        result.is_well_formed = false;
      }
    }
    result.text += static_cast<char>(byte);
  }
  return result;
}

}  // namespace

std::optional<Segments> read_segments(std::string_view path) {
  if (!path.starts_with('/')) return {};
  Segments segments;
  for (const auto part : std::views::split(path, '/') | std::views::drop(1)) {
    Unescaped segment = unescape({part.begin(), part.end()});
    if (!segment.is_well_formed || segment.text == "." || segment.text == "..") return {};
    segments.push_back(std::move(segment.text));
  }
  return segments;
}

std::optional<Value> read_query(std::string_view query) {
  std::vector<Entry> entries;
  std::map<std::string, std::size_t> places;
  for (const auto part : std::views::split(query, '&')) {
    std::string pair(part.begin(), part.end());
    if (pair.empty()) continue;
    std::ranges::replace(pair, '+', ' ');
    const std::size_t equals = pair.find('=');
    const std::string name = unescape(pair.substr(0, equals)).text;
    const std::string value = equals == std::string::npos ? "" : unescape(pair.substr(equals + 1)).text;
    if (scrub_utf8(name) != name || scrub_utf8(value) != value) return {};
    const auto [place, is_new] = places.try_emplace(name, entries.size());
    (is_new ? entries.emplace_back() : entries[place->second]) = {name, value};
  }
  return Value::map(std::move(entries));
}

bool is_daemons_own(const Segments& path) {
  return path.size() == 1 && (path[0] == "rpc" || path[0] == "healthz" || path[0] == "metrics");
}

bool is_http_token(std::string_view text) {
  constexpr std::string_view letters = "!#$%&'*+-.^_`|~0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
  return !text.empty() && text.find_first_not_of(letters) == std::string_view::npos;
}

}  // namespace koine
