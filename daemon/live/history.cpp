#include "daemon/live/history.h"

#include <algorithm>
#include <ranges>

namespace koine {

std::optional<std::uint64_t> History::record(const UpdateRef& update) {
  if (update->hooked || !update->notice.is_common() || update->notice.bytes() > most_bytes_) return std::nullopt;
  const std::lock_guard lock(mutex_);
  updates_.push_back(update);
  for (bytes_ += update->notice.bytes(); bytes_ > most_bytes_; ++dropped_) {
    bytes_ -= updates_.front()->notice.bytes();
    updates_.pop_front();
  }
  return dropped_ + updates_.size() - 1;
}

bool History::still_holds(std::uint64_t place) const {
  const std::lock_guard lock(mutex_);
  return place >= dropped_;
}

std::optional<std::vector<UpdateRef>> History::between(std::uint64_t feed, std::uint64_t since,
                                                       std::uint64_t last) const {
  std::vector<UpdateRef> found;
  const std::lock_guard lock(mutex_);
  for (const UpdateRef& update : std::views::reverse(updates_)) {
    if (last <= since) break;
    if (update->feed != feed || update->number != last) continue;
    found.push_back(update);
    --last;
  }
  if (last != since) return std::nullopt;
  std::ranges::reverse(found);
  return found;
}

}  // namespace koine
