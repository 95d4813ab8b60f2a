#pragma once

#include <optional>
#include <span>
#include <string>
#include <utility>

namespace koine {

/// Sets many variables in one step, and removes those with no value. With `from_nothing` no other is left.
void change_environment(std::span<const std::pair<std::string, std::optional<std::string>>> variables,
                        bool from_nothing);

}  // namespace koine
