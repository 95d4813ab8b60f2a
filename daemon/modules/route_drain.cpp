#include "daemon/modules/route_drain.h"

#include <algorithm>
#include <thread>

#include "host/attachments.h"

namespace koine {

void drain_routes(const std::vector<std::shared_ptr<Attachments>>& owners, std::chrono::milliseconds limit) {
  constexpr std::chrono::milliseconds longest{5000};
  constexpr std::chrono::milliseconds next_look{2};
  for (const auto& owner : owners) owner->begin_closing();
  const auto until = Clock::now() + (limit.count() > 0 ? std::min(limit, longest) : longest);
  const auto is_busy = [](const auto& owner) { return owner->routes().calls > 0; };
  while (std::ranges::any_of(owners, is_busy) && Clock::now() < until) std::this_thread::sleep_for(next_look);
}

}  // namespace koine
