#pragma once

#include <chrono>
#include <memory>
#include <vector>

namespace koine {

class Attachments;

/// Gives these workspaces' routes no more requests, and waits for those under way, whose timers and tasks would end
/// with the workspace. It waits for at most five seconds, or `limit` if that is less and not zero.
void drain_routes(const std::vector<std::shared_ptr<Attachments>>& owners, std::chrono::milliseconds limit);

}  // namespace koine
