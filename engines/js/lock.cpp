#include "engines/js/lock.h"

#include <utility>

#include "kobject/linger.h"

namespace koine::js {
namespace {

constexpr std::chrono::milliseconds longest_overtaking{1};

}  // namespace

void Lock::wait(Patience patience) {
  if (linger([this] { return !is_held() && try_acquire(); })) return;
  std::unique_lock lock(mutex_);
  if (waiters_.empty()) next_hand_over_ = Clock::now() + longest_overtaking;
  const auto self = waiters_.emplace(waiters_.end());
  contended_ = true;
  // A release at this very moment may see no waiter, while its own write is not yet seen here. So the first wait is
  // short.
  std::optional<Clock::time_point> until = Clock::now() + longest_overtaking;
  while (!self->admitted && !try_acquire()) {
    lock.unlock();
    try {
      if (patience == Patience::endless) {
        self->signal.wait_through_stops(std::exchange(until, std::nullopt));
      } else {
        self->signal.wait(std::exchange(until, std::nullopt));
      }
    } catch (const Error&) {
      lock.lock();
      // This thread may have been given the lock, or the only notice that it is free.
      const bool inside = self->admitted || try_acquire();
      dismiss(self);
      lock.unlock();
      if (inside) release();
      throw;
    }
    lock.lock();
  }
  dismiss(self);
}

void Lock::dismiss(std::list<Waiter>::iterator waiter) {
  waiters_.erase(waiter);
  if (waiters_.empty()) contended_ = false;
}

void Lock::release_to_waiter() {
  const std::lock_guard lock(mutex_);
  const auto now = Clock::now();
  if (!waiters_.empty() && now >= next_hand_over_) {
    waiters_.front().admitted = true;
    next_hand_over_ = now + longest_overtaking;
  } else {
    held_ = false;
  }
  if (!waiters_.empty()) waiters_.front().signal.notify();
}

void Lock::wake_waiter() {
  const std::lock_guard lock(mutex_);
  if (!waiters_.empty()) waiters_.front().signal.notify();
}

}  // namespace koine::js
