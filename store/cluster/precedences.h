#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <mutex>
#include <span>
#include <unordered_map>

#include "kobject/activity.h"

namespace koine {

/// Who has asked the cluster's other writers to leave a list or map alone for a moment, in the order of the log. It
/// is a courtesy, so that a slow method is not starved: no entry is judged by it. Thread-safe.
class Precedences {
 public:
  void add(std::uint64_t node, std::uint64_t holder, Clock::duration time);
  void release(std::uint64_t node, std::uint64_t holder);
  /// Waits, for a limited time, until those that came before `holder` have had their turns.
  void await(std::span<const std::uint64_t> nodes, std::uint64_t holder);

 private:
  struct Claim {
    std::uint64_t holder;
    std::uint64_t ticket;
    Clock::duration time;
    /// It was added this many times more than it was released.
    std::size_t count = 1;
  };

  struct Queue {
    std::deque<Claim> claims;
    /// Of the first.
    Clock::time_point started = Clock::now();
  };

  void drop_overdue(const std::unique_lock<std::mutex>& lock);

  std::mutex mutex_;
  std::condition_variable released_;
  std::unordered_map<std::uint64_t, Queue> queues_;
  std::uint64_t tickets_ = 0;
};

}  // namespace koine
