#include "protocol/message_reader.h"

#include <algorithm>

#include "protocol/json_reader.h"

namespace koine {
namespace {

using Type = Value::Type;

/// The outermost list or map of a JSON text. Finding it takes no stack, however deep the text is.
struct Outline {
  /// With every inner list and map empty.
  std::string text;
  /// What stands between its commas.
  std::vector<std::string_view> members;
  bool closed = false;
};

Outline outline_of(std::string_view text, std::size_t most_members) {
  Outline outline;
  std::ptrdiff_t depth = 0;
  std::size_t member_start = 0;
  bool quoted = false;
  bool escaped = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    const bool closes = !quoted && (letter == ']' || letter == '}');
    if (depth == 1 && (closes || (!quoted && letter == ','))) {
      if (outline.members.size() < most_members)
        outline.members.push_back(text.substr(member_start, at - member_start));
      member_start = at + 1;
    }
    if (closes) --depth;
    if (depth <= 1) outline.text += letter;
    if (!quoted && (letter == '[' || letter == '{') && ++depth == 1) member_start = at + 1;
    if (letter == '"' && !escaped) quoted = !quoted;
    escaped = quoted && !escaped && letter == '\\';
  }
  outline.closed = depth == 0;
  return outline;
}

/// Keeps what says who is to hear of the flaw.
Value spoil(Value envelope, const UnreadableMessage& flaw) {
  if (!envelope.is(Type::map)) return envelope;
  auto entries = envelope.as_map().entries;
  const bool is_request = envelope.as_map().find("method") != nullptr;
  const auto payloads = std::erase_if(entries, [&](const Entry& entry) {
    return is_request ? entry.first == "params" : entry.first == "result" || entry.first == "error";
  });
  if (is_request || payloads > 0) {
    const Fault fault = flaw.code == Code::past_limit ? Fault::limit : Fault::conversion;
    entries.emplace_back(is_request ? "params" : "result", refused(Error(fault, flaw.message)));
  }
  return Value::map(std::move(entries));
}

Value read_member(std::string_view text) {
  try {
    return read_json(text);
  } catch (const UnreadableMessage& flaw) {
    if (flaw.code == Code::parse_error) throw;
    return spoil(read_json(outline_of(text, 0).text, LoneSurrogates::replace), flaw);
  }
}

}  // namespace

Value read_message(std::string_view text, std::size_t most_members) {
  try {
    return read_request_json(text);
  } catch (const UnreadableMessage& flaw) {
    if (flaw.code == Code::parse_error) throw;
    const Outline outline = outline_of(text, most_members);
    if (!outline.closed) throw;
    Value json = read_json(outline.text, LoneSurrogates::replace);
    if (json.is(Type::map)) return spoil(std::move(json), flaw);
    const auto is_envelope = [](const Value& member) { return member.is(Type::map); };
    if (!json.is(Type::list)) throw;
    // Mere brackets learn more from the limit's name than from being called no request.
    if (flaw.code == Code::past_limit && std::ranges::none_of(json.as_list().items, is_envelope)) throw;
    if (json.as_list().items.size() <= most_members) {
      std::ranges::transform(outline.members, json.as_list().items.begin(), read_member);
    }
    return json;
  }
}

}  // namespace koine
