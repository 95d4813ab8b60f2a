#pragma once

#include <atomic>
#include <cstdint>
#include <list>
#include <mutex>

#include "kobject/activity_frame.h"

namespace koine::js {

enum class Patience : std::uint8_t { until_stopped, endless };

/// The queue in front of v8::Locker, whose own wait is neither fair nor interruptible.
/// A running thread may overtake the waiting ones, which saves a context switch, but not for longer than a millisecond.
class Lock {
 public:
  /// With `until_stopped`, throws the stop of the current Activity when it is due.
  void acquire(Patience patience) {
    if (!try_acquire()) wait(patience);
  }

  bool try_acquire() { return (state_.fetch_or(held, std::memory_order_acquire) & held) == 0; }

  void release() {
    unsigned expected = held;
    if (!state_.compare_exchange_strong(expected, 0, std::memory_order_release)) release_to_waiter();
  }

  [[nodiscard]] bool is_held() const { return (state_.load() & held) != 0; }

 private:
  static constexpr unsigned held = 1;
  static constexpr unsigned contended = 2;

  struct Waiter {
    Signal signal;
    bool admitted = false;
  };

  void wait(Patience patience);
  void release_to_waiter();
  void dismiss(std::list<Waiter>::iterator waiter);

  std::atomic<unsigned> state_ = 0;
  std::mutex mutex_;
  std::list<Waiter> waiters_;
  Clock::time_point next_hand_over_;
};

}  // namespace koine::js
