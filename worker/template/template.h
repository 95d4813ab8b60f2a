#pragma once

#include <span>

namespace koine {

/// `koine-worker template NAME`: loads what the daemon's TemplatePlan says, and forks a child whenever the daemon asks.
/// Call it before any thread starts. `role` is that second word, in the memory where `ps` reads it.
[[noreturn]] void run_template(std::span<char> role);

/// `koine-worker sandboxed NAME`: gets the powers that making sandboxes takes, and goes on as that template.
[[noreturn]] void run_sandboxed_template(const char* name);

}  // namespace koine
