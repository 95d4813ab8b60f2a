#pragma once

#include <atomic>
#include <chrono>
#include <mutex>

#include "kobject/linger.h"

namespace koine::ruby {

/// Keeps the daemon's threads from queueing for the GVL. Ruby hands it to the first in line even if that one sleeps,
/// so in a line every entry costs a wake-up. This is only advice: a thread that tires of waiting goes ahead.
class Doorway {
 public:
  /// Before asking for the GVL.
  Doorway() {
    if (linger([this] { return !occupied.load(std::memory_order_relaxed) && door_.try_lock(); })) return;
    std::ignore = door_.try_lock_for(longest_wait);
  }

  /// With the GVL.
  void pass() {
    occupied.store(true, std::memory_order_relaxed);
    if (door_) door_.unlock();
  }

  /// Just after giving the GVL up.
  static void vacate() { occupied.store(false, std::memory_order_relaxed); }

 private:
  static constexpr std::chrono::milliseconds longest_wait{10};
  static inline std::timed_mutex first_in_line;
  static inline std::atomic<bool> occupied = false;

  std::unique_lock<std::timed_mutex> door_{first_in_line, std::defer_lock};
};

}  // namespace koine::ruby
