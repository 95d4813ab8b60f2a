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

  bool try_acquire() { return !held_.exchange(true, std::memory_order_acquire); }

  /// It has no fence, which would cost a thirtieth of a call between languages. See `wait` for what that may miss.
  void release() {
    if (contended_.load(std::memory_order_relaxed)) return release_to_waiter();
    held_.store(false, std::memory_order_release);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (contended_.load(std::memory_order_relaxed)) wake_waiter();
  }

  [[nodiscard]] bool is_held() const { return held_; }

 private:
  struct Waiter {
    Signal signal;
    bool admitted = false;
  };

  void wait(Patience patience);
  void release_to_waiter();
  void wake_waiter();
  void dismiss(std::list<Waiter>::iterator waiter);

  std::atomic<bool> held_ = false;
  std::atomic<bool> contended_ = false;
  std::mutex mutex_;
  std::list<Waiter> waiters_;
  Clock::time_point next_hand_over_;
};

}  // namespace koine::js
