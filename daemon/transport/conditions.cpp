#include "daemon/transport/conditions.h"

#include <algorithm>
#include <charconv>
#include <ranges>

#include "kobject/text.h"

namespace koine {
namespace {

bool lists_etag(std::string list, const std::string& etag, bool takes_weak) {
  std::erase_if(list, [](char letter) { return letter == ' ' || letter == '\t'; });
  return list == "*" || std::ranges::any_of(std::views::split(list, ','), [&](const auto& part) {
           const std::string_view given(part.begin(), part.end());
           return given == etag || (takes_weak && given == "W/" + etag);
         });
}

std::optional<std::chrono::sys_seconds> date_in(const WebHead& head, std::string_view name) {
  const auto text = head.joined(name);
  return text ? read_http_date(*text) : std::nullopt;
}

bool fails_precondition(const WebHead& head, const FileVersion& file) {
  if (const auto etags = head.joined("if-match")) return !lists_etag(*etags, file.etag, false);
  const auto since = date_in(head, "if-unmodified-since");
  return since && file.modified > *since;
}

bool is_held_by_client(const WebHead& head, const FileVersion& file) {
  if (const auto etags = head.joined("if-none-match")) return lists_etag(*etags, file.etag, true);
  const auto since = date_in(head, "if-modified-since");
  return since && file.modified <= *since;
}

/// One that is too great for the type is still past the end of any file.
std::optional<std::uint64_t> read_position(std::string_view digits) {
  std::uint64_t position = UINT64_MAX;
  const char* const stop = std::from_chars(digits.begin(), digits.end(), position).ptr;
  return !digits.empty() && stop == digits.end() ? std::optional(position) : std::nullopt;
}

/// Nothing where the header is to be ignored.
std::optional<FilePart> read_range(std::string_view header, std::uint64_t size) {
  constexpr std::string_view unit = "bytes=";
  const std::size_t dash = header.find('-');
  if (lower_case(header.substr(0, unit.size())) != unit || dash == std::string_view::npos) return {};
  const std::string_view before = header.substr(unit.size(), dash - unit.size());
  const std::string_view after = header.substr(dash + 1);
  const auto first = read_position(before);
  const auto last = read_position(after);
  if (before.empty() && last) {
    if (*last == 0) return FilePart{.status = 416};
    const std::uint64_t count = std::min(*last, size);
    return size == 0 ? std::nullopt : std::optional(FilePart{.status = 206, .first = size - count, .count = count});
  }
  if (!first || (!after.empty() && (!last || *last < *first))) return {};
  if (*first >= size) return FilePart{.status = 416};
  return FilePart{.status = 206, .first = *first, .count = std::min(last.value_or(size), size - 1) - *first + 1};
}

}  // namespace

FilePart select_part(const WebHead& head, const FileVersion& file) {
  if (fails_precondition(head, file)) return {.status = 412};
  if (is_held_by_client(head, file)) return {.status = 304};
  const FilePart whole{.status = 200, .count = file.size};
  const auto range = head.joined("range");
  if (!range || head.method != "GET") return whole;
  const auto held = head.joined("if-range");
  if (held && *held != file.etag && read_http_date(*held) != file.modified) return whole;
  return read_range(*range, file.size).value_or(whole);
}

}  // namespace koine
