#include "host/pending_activity.h"

#include <utility>

namespace koine {

void PendingActivity::conclude() {
  std::unique_lock lock(mutex_);
  pending_ = false;
  const auto actions = std::exchange(last_actions_, {});
  lock.unlock();
  for (const auto& [owner, action] : actions) action();
}

void PendingActivity::before_reply(const void* owner, std::function<void()> action) {
  const std::lock_guard lock(mutex_);
  if (pending_) last_actions_[owner] = std::move(action);
}

std::optional<std::chrono::milliseconds> PendingActivity::callback_budget() const {
  return pending() ? std::nullopt : Activity::callback_budget();
}

}  // namespace koine
