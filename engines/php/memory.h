#pragma once

#include <functional>

#include "engines/php/crossing.h"

namespace koine::php {

/// Lets go of something: a value, a hook, or the code of a workspace that has ended.
using Release = std::function<void(InPhp&)>;

/// Leaves work for the next holder of the lock. Any thread may call it, and it never waits.
void queue_release(Release release);
/// Queues a release, and runs it now if the lock is free.
void release_soon(Release release);
/// Under the lock: leaves work for the moment when no script is running.
void release_when_idle(Release release);
bool has_releases(bool idle);

/// Destructors may run. They belong to no request: their output and errors are logged, and they get the time of a
/// background job.
void run_releases(InPhp& php);

/// The executor is about to run a script's function, which may be a destructor that a release has set off.
void note_script_running();

}  // namespace koine::php
