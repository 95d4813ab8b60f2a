#pragma once

#include <algorithm>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "kobject/activity_frame.h"

namespace koine {

/// A condition variable whose waits end at a stop of the current Activity, as a Signal's do.
class Waiters {
 public:
  /// False at `until`. A stop is thrown with the lock released.
  bool wait(std::unique_lock<std::mutex>& lock, Clock::time_point until, const auto& is_over) {
    while (!is_over()) {
      const auto signal = std::make_shared<Signal>();
      std::erase_if(signals_, [](const auto& left) { return left.expired(); });
      signals_.push_back(signal);
      lock.unlock();
      const bool was_woken = signal->wait(until);
      lock.lock();
      if (!was_woken) return is_over();
    }
    return true;
  }

  void wake_all(const std::unique_lock<std::mutex>& /*lock*/) {
    for (const auto& waiting : std::exchange(signals_, {})) {
      if (const auto signal = waiting.lock()) signal->notify();
    }
  }

 private:
  std::vector<std::weak_ptr<Signal>> signals_;
};

}  // namespace koine
