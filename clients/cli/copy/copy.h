#pragma once

#include "clients/cli/base/invocation.h"

namespace koine::cli {

/// Copies files and folders into or out of a workspace. Gives the exit status, or throws Failure.
int copy(const Invocation& invocation);

}  // namespace koine::cli
