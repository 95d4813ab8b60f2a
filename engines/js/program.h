#pragma once

#include <optional>
#include <span>
#include <string>

#include "engines/js/in_js.h"

namespace koine::js {

/// In the template: does the part of a program's start that is the same for all.
void prepare_programs(InJs& js);

// As in Engine.

std::optional<std::string> decline_program(std::span<const std::string> arguments);
std::optional<int> run_program(std::span<const std::string> arguments);

}  // namespace koine::js
