#pragma once

namespace koine {

/// `koine-worker template NAME`: loads what the daemon's TemplatePlan says, and forks a child whenever the daemon asks.
/// Call it before any thread starts.
[[noreturn]] void run_template();

}  // namespace koine
