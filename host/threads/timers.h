#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <utility>

#include "kobject/activity.h"

namespace koine {

/// Runs actions at set times on one thread, which sleeps until the earliest. Setting and cancelling a timer make
/// no system call unless it is the new earliest. Thread-safe, and never destroyed. An action must not wait.
class Timers {
 public:
  using Ticket = std::pair<Clock::time_point, std::uint64_t>;

  /// No action runs before this.
  void start();

  Ticket at(Clock::time_point time, std::function<void()> action);
  Ticket after(Clock::duration delay, std::function<void()> action) {
    return at(Clock::now() + delay, std::move(action));
  }
  /// The action may be running already.
  void cancel(const Ticket& ticket);

 private:
  [[noreturn]] void run();

  std::mutex mutex_;
  std::condition_variable earlier_;
  std::map<Ticket, std::function<void()>> due_;
  Clock::time_point wakes_at_ = Clock::time_point::max();
  std::uint64_t issued_ = 0;
};

}  // namespace koine
