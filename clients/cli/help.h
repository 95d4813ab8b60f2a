#pragma once

#include <string>

#include "clients/cli/syntax.h"

namespace koine::cli {

std::string general_help();
std::string command_help(const Command& command);
std::string usage_line(const Command& command);

}  // namespace koine::cli
