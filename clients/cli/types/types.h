#pragma once

#include "clients/cli/base/invocation.h"

namespace koine::cli {

/// Prints TypeScript declarations of the modules' functions. Gives the exit status, or throws Failure.
int types(const Invocation& invocation);

}  // namespace koine::cli
