#pragma once

#include "worker/template/child.h"

namespace koine {

/// Call it before anything else registers a fork handler.
void prepare_hatchery();

/// Has a child enter it and end. Throws what stood in the way. The process must have one thread.
void try_sandbox(sandbox::Sandbox& sandbox);

/// Forks a keeper with a child for each letter, until the daemon closes the socket. On the thread that loaded.
[[noreturn]] void hatch_on_demand(int socket, const ChildParts& parts) noexcept;

}  // namespace koine
