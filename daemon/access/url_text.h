#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kobject/value.h"

namespace koine {

/// What stands between the slashes of a URL's path, each part percent-decoded: "/" has one, which is empty.
using Segments = std::vector<std::string>;

/// Nothing where it has no leading slash, a malformed escape, or a segment "." or "..".
std::optional<Segments> read_segments(std::string_view path);

/// A map of strings, as a form encodes them; of a repeated name, the last. Nothing where one is not UTF-8.
std::optional<Value> read_query(std::string_view query);

/// Whether that is /rpc, /healthz or /metrics, however it was spelled.
bool is_daemons_own(const Segments& path);

/// Whether it is a token in HTTP's sense, as a method and a header's name are.
bool is_http_token(std::string_view text);

}  // namespace koine
