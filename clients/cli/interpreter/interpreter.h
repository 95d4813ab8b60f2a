#pragma once

#include "clients/cli/base/invocation.h"

namespace koine::cli {

/// Stands in for the interpreter that the command is named after. Gives the exit status, dies by the job's signal,
/// becomes the stock interpreter, or throws Failure.
int interpret(const Invocation& invocation);

}  // namespace koine::cli
