#pragma once

#include <span>
#include <string_view>
#include <variant>

#include "daemon/process/settings.h"

namespace koine {

/// The settings, or the status to exit with after help, the version or a mistake has been printed.
/// A scoped token may list the `grantable` methods.
std::variant<Settings, int> read_settings(int argc, char** argv, std::span<const std::string_view> grantable);

}  // namespace koine
