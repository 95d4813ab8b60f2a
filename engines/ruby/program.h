#pragma once

#include <optional>
#include <span>
#include <string>

namespace koine::ruby {

// Standing in for the `ruby` command, as `Engine` describes it. On the main thread, with no engine's lock.

std::optional<std::string> objection_to_program(std::span<const std::string> arguments);
/// What it raises is printed after the exit hooks, as Ruby does.
std::optional<int> run_as_command(std::span<const std::string> arguments);

void define_programs();

}  // namespace koine::ruby
