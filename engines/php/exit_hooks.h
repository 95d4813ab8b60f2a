#pragma once

#include <optional>

namespace koine::php {

/// Takes over register_shutdown_function, so that each hook runs in the realm that registered it.
void install_exit_hooks();

/// As Engine::run_exit_hooks.
std::optional<int> run_exit_hooks();

}  // namespace koine::php
