#pragma once

#include <optional>
#include <string>
#include <vector>

#include "clients/cli/base/invocation.h"

namespace koine::cli {

/// Gives nothing where the words ask for help or the version, which it prints. Throws UsageError.
std::optional<Invocation> parse_command_line(std::vector<std::string> words);

}  // namespace koine::cli
