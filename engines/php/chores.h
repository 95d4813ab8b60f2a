#pragma once

#include <functional>

#include "engines/php/gate.h"

namespace koine::php {

using Chore = std::function<void(InPhp&)>;

/// Leaves work for the next holder of the lock. Any thread may call it, and it never waits.
void add_chore(Chore chore);
/// Adds a chore, and does it now if the lock is free.
void do_soon(Chore chore);
/// Under the lock: leaves work for the moment when no script is running.
void defer_until_idle(Chore chore);
bool has_chores(bool idle);

/// Destructors may run. They belong to no request: their output and errors are logged, and they get the time of a
/// background job.
void do_chores(InPhp& php);

/// The executor is about to run a script's function, which may be a chore's.
void note_script_running();

}  // namespace koine::php
