#pragma once

#include <optional>
#include <string>
#include <vector>

#include "clients/cli/base/invocation.h"

namespace koine::cli {

/// What this process has inherited that the stock interpreter would get, and a job would not.
std::optional<std::string> what_only_stock_inherits(const Invocation& invocation);

/// Replaces this process by the interpreter that the command is named after. Throws Failure if there is none.
[[noreturn]] void become_stock(const Invocation& invocation);

/// The same for the `python` or `node` that Koine embeds, whichever environment is active.
[[noreturn]] void become_runtime(const std::string& prefix, const std::string& name,
                                 std::vector<std::string> arguments);

}  // namespace koine::cli
