#pragma once

#include <string_view>
#include <vector>

#include "clients/cli/base/command.h"

namespace koine::cli {

const std::vector<Command>& commands();

/// Null if there is none.
const Command* find_command(std::string_view name);

}  // namespace koine::cli
