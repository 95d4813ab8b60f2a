#include "daemon/modules/call_drain.h"

#include <algorithm>
#include <thread>

namespace koine {

void drain_calls(const std::vector<const CallCount*>& counts, std::chrono::milliseconds limit) {
  constexpr std::chrono::milliseconds longest{5000};
  constexpr std::chrono::milliseconds next_look{2};
  const auto until = Clock::now() + (limit.count() > 0 ? std::min(limit, longest) : longest);
  const auto is_busy = [](const CallCount* calls) { return calls->under_way > 0; };
  while (std::ranges::any_of(counts, is_busy) && Clock::now() < until) std::this_thread::sleep_for(next_look);
}

}  // namespace koine
