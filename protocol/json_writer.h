#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "kobject/value.h"

namespace koine {

/// Gives the id of a new handle for the object, or throws.
using MintHandle = std::function<std::string(const Ref&)>;

/// Appends a value as the protocol spells it, tags included. Every object in it becomes a handle, so `expand` comes
/// first. Enters no engine. Throws `Fault::conversion` where data would be lost, and `Fault::limit` once `out`
/// is past the result limit.
void write_value(std::string& out, const Value& value, const MintHandle& mint);

/// Appends what `read_json` gave, or the daemon's own data, with no tags. It never fails on a string:
/// what is no UTF-8 is replaced.
void write_plain(std::string& out, const Value& json);

/// A JSON string of valid UTF-8.
void write_string(std::string& out, std::string_view text);

/// Whether the map goes as a JSON object, and not as a tagged list of pairs.
bool is_json_object(const Map& map);

}  // namespace koine
