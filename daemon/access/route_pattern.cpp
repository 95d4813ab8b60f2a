#include "daemon/access/route_pattern.h"

#include <algorithm>

#include "kobject/error.h"
#include "kobject/text.h"

namespace koine {
namespace {

bool is_parameter_name(std::string_view name) {
  constexpr std::string_view letters = "_-0123456789abcdefghijklmnopqrstuvwxyz";
  return !name.empty() && lower_case(name).find_first_not_of(letters) == std::string::npos;
}

}  // namespace

RoutePattern::RoutePattern(std::string_view text) : text_(text), method_(text.substr(0, text.find(' '))) {
  const auto refuse = [&](const std::string& cause) {
    throw Error(Fault::invalid, "the route " + to_text(text.substr(0, 200)) + " " + cause);
  };
  const std::string_view path = text.substr(std::min(method_.size() + 1, text.size()));
  const auto is_capital = [](char letter) { return (letter >= 'A' && letter <= 'Z') || letter == '-'; };
  if (method_.empty() || !std::ranges::all_of(method_, is_capital) || !path.starts_with('/')) {
    refuse("must be a method in capitals, a space and a path, as in \"POST /hooks/{name}\"");
  }
  const auto needs_escape = [](unsigned char letter) {
    return letter <= ' ' || letter == 0x7F || letter == '"' || letter == '\\' || letter == '?' || letter == '#';
  };
  if (std::ranges::any_of(path, needs_escape) || has_lone_surrogate(path)) {
    refuse("has a query, or a character that a path must percent-encode");
  }
  const auto segments = read_segments(path);
  if (!segments) refuse("has a malformed percent escape, or a segment . or ..");
  if (is_daemons_own(*segments)) refuse("cannot be taken: /rpc, /healthz and /metrics are the daemon's own");
  for (const std::string& segment : *segments) {
    if (segment.starts_with(':') || segment == "*") refuse("has no such wildcard: write a parameter as {name}");
    if (segment.find_first_of("{}") == std::string::npos) {
      parts_.push_back({.text = segment, .is_parameter = false});
      continue;
    }
    const std::string name =
        segment.starts_with('{') && segment.ends_with('}') ? segment.substr(1, segment.size() - 2) : "";
    if (!is_parameter_name(name)) refuse("has a parameter that is not a whole segment such as {name}");
    if (std::ranges::any_of(parts_, [&](const Part& part) { return part.is_parameter && part.text == name; })) {
      refuse("has two parameters named " + name);
    }
    parts_.push_back({.text = name, .is_parameter = true});
  }
}

bool RoutePattern::matches(const Segments& path) const {
  return std::ranges::equal(parts_, path, [](const Part& part, const std::string& segment) {
    return part.is_parameter ? !segment.empty() : part.text == segment;
  });
}

Value RoutePattern::params_in(const Segments& path) const {
  std::vector<Entry> params;
  for (std::size_t at = 0; at < parts_.size(); ++at) {
    if (parts_[at].is_parameter) params.emplace_back(parts_[at].text, path.at(at));
  }
  return Value::map(std::move(params));
}

bool RoutePattern::is_narrower_than(const RoutePattern& other) const {
  return std::ranges::lexicographical_compare(parts_, other.parts_, {}, &Part::is_parameter, &Part::is_parameter);
}

bool RoutePattern::is_same_as(const RoutePattern& other) const {
  return method_ == other.method_ && std::ranges::equal(parts_, other.parts_, [](const Part& own, const Part& theirs) {
           return own.is_parameter == theirs.is_parameter && (own.is_parameter || own.text == theirs.text);
         });
}

}  // namespace koine
