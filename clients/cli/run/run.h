#pragma once

#include "clients/cli/base/invocation.h"

namespace koine::cli {

/// Gives the exit status, or throws Failure.
int run(const Invocation& invocation);

}  // namespace koine::cli
