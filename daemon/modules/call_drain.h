#pragma once

#include <chrono>
#include <vector>

#include "host/owner_activity.h"

namespace koine {

/// Waits for the calls under way, whose timers and tasks would end with their module. It waits for at most five
/// seconds, or `limit` if that is less and not zero.
void drain_calls(const std::vector<const CallCount*>& counts, std::chrono::milliseconds limit);

}  // namespace koine
