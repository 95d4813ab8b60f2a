#pragma once

#include <functional>

namespace koine {

class Jobs;

/// Runs what a stopped writer left unfinished as one of `jobs`. The writer's reply waits a moment for it, so that a
/// client's next write is not heard first. This call never waits.
void follow_up_write(Jobs& jobs, std::function<void()> work);

}  // namespace koine
