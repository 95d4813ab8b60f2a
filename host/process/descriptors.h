#pragma once

#include "kobject/function_ref.h"

namespace koine {

// The descriptors that are the daemon's own, and no script's. A forked child keeps none of them, whatever language
// forked it. Thread-safe.

/// Call it before any thread starts.
void disown_descriptors_at_fork();

/// Runs `open`, with no fork meanwhile, and makes its descriptor the daemon's own. Where the limit allows, that gets a
/// number past FD_SETSIZE, so that `select` can still take the descriptors that scripts open. Gives -1 where `open`
/// does, with its errno.
int open_own(FunctionRef<int()> open);
/// For one that is open already, and keeps its number.
void keep_own(int descriptor);
void close_own(int descriptor);

}  // namespace koine
