#pragma once

#include "worker/template/child.h"
#include "worker/template/rehearsal.h"

namespace koine {

/// Call it before anything else registers a fork handler.
void prepare_hatchery();

/// Has a child enter it and end. Throws what stood in the way. The process must have one thread.
void try_sandbox(sandbox::Sandbox& sandbox);

/// Forks a keeper with a child for each letter, until the daemon closes the socket. On the thread that loaded.
/// `rehearsals` is null where there may be none.
[[noreturn]] void hatch_on_demand(int socket, const ChildParts& parts, Rehearsals* rehearsals) noexcept;

}  // namespace koine
