#pragma once

#include <atomic>
#include <chrono>
#include <mutex>

#include "kobject/linger.h"

namespace koine::ruby {

/// Keeps the daemon's threads from queueing for the GVL. Ruby hands it to the first in line even if that one sleeps,
/// so in a line every entry costs a wake-up. This is only advice: a thread that tires of waiting goes ahead.
class GvlThrottle {
 public:
  /// Before asking for the GVL.
  GvlThrottle() {
    // Only threads that have been waiting are likely to see it clear at the same moment.
    if (is_clear()) {
      occupied.store(true, std::memory_order_relaxed);
      return;
    }
    if (yield_until([] { return is_clear() && !occupied.exchange(true, std::memory_order_relaxed); })) return;
    if (place_.try_lock_for(longest_wait)) has_line.store(true, std::memory_order_relaxed);
  }

  /// With the GVL.
  void note_acquired() {
    occupied.store(true, std::memory_order_relaxed);
    if (!place_) return;
    has_line.store(false, std::memory_order_relaxed);
    place_.unlock();
  }

  /// Just after giving the GVL up.
  static void note_released() { occupied.store(false, std::memory_order_relaxed); }

 private:
  static bool is_clear() {
    return !occupied.load(std::memory_order_relaxed) && !has_line.load(std::memory_order_relaxed);
  }

  static constexpr std::chrono::milliseconds longest_wait{10};
  static inline std::timed_mutex first_in_line;
  static inline std::atomic<bool> has_line = false;
  static inline std::atomic<bool> occupied = false;

  std::unique_lock<std::timed_mutex> place_{first_in_line, std::defer_lock};
};

}  // namespace koine::ruby
