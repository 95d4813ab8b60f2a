#pragma once

#include <optional>

namespace koine::ruby {

// Ruby ends as its own command does, in one call that is paused after the exit hooks. Hold no engine's lock.

/// Runs the exit hooks, and gives the status that they asked for.
std::optional<int> begin_ending();
/// Ends threads, runs finalizers and completes files. Nothing can enter Ruby afterwards.
void finish_ending();

/// For any thread.
bool has_ended();

void define_ending();

}  // namespace koine::ruby
