#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

namespace koine::cli {

using Json = nlohmann::ordered_json;

/// A value as the user typed it: JSON, with integers of any size, or else a string. Throws UsageError for what
/// starts as an array, object or quoted string and is not one.
Json typed_value(const std::string& text);

/// A dotted path, or a JSON array of keys. Throws UsageError.
Json typed_path(const std::string& text);

Json tagged_bytes(std::string_view bytes);

/// A string, or tagged bytes where the text is not UTF-8.
Json text_or_bytes(std::string_view text);

/// What tagged bytes or a string hold.
std::string bytes_in(const Json& value);

/// A message from the daemon, or null if it is no JSON.
Json parse_message(std::string_view text);

/// Compact JSON. Throws UsageError if the user's text in it is not UTF-8.
std::string serialize(const Json& value);

/// A value for people and shell scripts, on one line unless a string has several: a string, instant or integer is
/// bare, and a handle shows its language and type.
std::string display(const Json& value);

/// Null where there is none, or no object.
const Json& member(const Json& object, const char* key);

bool is_handle(const Json& value);

/// Whatever the order of keys.
bool same_value(const Json& left, const Json& right);

}  // namespace koine::cli
