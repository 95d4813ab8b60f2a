#pragma once

#include <optional>

namespace koine::ruby {

/// Ends Ruby as its own command does: exit hooks, threads, finalizers and files. Gives the status that a hook asked
/// for. Hold no engine's lock. Nothing can enter Ruby afterwards.
std::optional<int> end_runtime();

/// For any thread.
bool has_ended();

void define_ending();

}  // namespace koine::ruby
