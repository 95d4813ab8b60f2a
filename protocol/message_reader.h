#pragma once

#include <cstddef>
#include <string_view>

#include "kobject/value.h"

namespace koine {

/// As `read_json`, but a lone surrogate or too deep a nesting spoils only the request or response that holds it, whose
/// `params` or `result` becomes a placeholder. Of a batch with more than `most_members`, only the size may be right.
/// Throws UnreadableMessage.
Value read_message(std::string_view text, std::size_t most_members);

}  // namespace koine
