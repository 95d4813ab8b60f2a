#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "kobject/kobject.h"

namespace koine {

using Path = std::vector<Value>;

/// From null, a dotted string or a list of keys. Throws `Fault::invalid` for anything else, and for an empty step.
Path parse_path(const Value& path);

/// Dotted, for messages.
std::string path_text(std::span<const Value> path);

/// The list index that `key` spells: an integer from 0, or its digits with no leading zero.
std::optional<std::int64_t> index_in(const Value& key);

/// What stands at `path` under `root`, which may be an object or copied data. Only the last step is passed as `pass`.
std::optional<Value> find_at(const Value& root, std::span<const Value> path, Pass pass);

/// As `find_at`, but throws `Fault::not_found`, naming the step that is missing.
Value value_at(const Value& root, std::span<const Value> path, Pass pass);

}  // namespace koine
