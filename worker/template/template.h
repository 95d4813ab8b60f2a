#pragma once

#include <span>

namespace koine {

/// `koine-worker template NAME`: loads what the daemon's TemplatePlan says, and forks a child whenever the daemon asks.
/// Call it before any thread starts. `role` is that second word, in the memory where `ps` reads it.
[[noreturn]] void run_template(std::span<char> role);

}  // namespace koine
