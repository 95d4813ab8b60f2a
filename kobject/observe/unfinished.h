#pragma once

#include <functional>

#include "kobject/error.h"

// A write that has happened must be followed up even where its writer is stopped, or observers stay on links that
// are gone, and mirrors keep a value that is.

namespace koine {

/// Whether `error` is the stop of the current Activity.
bool is_own_stop(const Error& error);

/// Runs `work` on another thread, with a deadline of its own. It never waits, so an engine's lock may be held.
void finish_elsewhere(std::function<void()> work);

/// Names what does that. Until then such work runs at once, with no deadline. Call it before any script runs.
void take_unfinished_work(std::function<void(std::function<void()>)> runner);

}  // namespace koine
