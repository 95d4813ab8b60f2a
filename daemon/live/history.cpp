#include "daemon/live/history.h"

#include <algorithm>

namespace koine {

std::optional<std::uint64_t> History::record(const UpdateRef& update) {
  if (!update->is_plain() || update->notice.bytes() > most_bytes_) return std::nullopt;
  const std::lock_guard lock(mutex_);
  updates_[update->feed].push_back(update);
  order_.push_back(update->feed);
  for (bytes_ += update->notice.bytes(); bytes_ > most_bytes_; ++dropped_) {
    const auto oldest = updates_.find(order_.front());
    bytes_ -= oldest->second.front()->notice.bytes();
    oldest->second.pop_front();
    if (oldest->second.empty()) updates_.erase(oldest);
    order_.pop_front();
  }
  return dropped_ + order_.size() - 1;
}

bool History::still_holds(std::uint64_t place) const {
  const std::lock_guard lock(mutex_);
  return place >= dropped_;
}

std::optional<std::vector<UpdateRef>> History::between(std::uint64_t feed, std::uint64_t since,
                                                       std::uint64_t last) const {
  if (since == last) return std::vector<UpdateRef>();
  const std::lock_guard lock(mutex_);
  const auto kept = updates_.find(feed);
  if (since > last || kept == updates_.end()) return std::nullopt;
  const auto first = std::ranges::upper_bound(kept->second, since, {}, &Update::number);
  const auto end = std::ranges::upper_bound(kept->second, last, {}, &Update::number);
  if (static_cast<std::uint64_t>(end - first) != last - since) return std::nullopt;
  return std::vector(first, end);
}

}  // namespace koine
