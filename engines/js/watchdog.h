#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <mutex>
#include <unordered_map>

#include "kobject/activity_frame.h"

namespace koine::js {

/// Finds out whose callbacks hold Node's loop, by sampling, and stops the Activity that passes its budget.
/// Its thread sleeps while the loop is idle. Apart from `start`, only the loop's thread calls it.
class LoopWatchdog {
 public:
  /// `sample` asks the loop's thread to call `charge` for what it is running.
  void start(void (*sample)());

  void begin_turn();
  void end_turn();

  /// The loop's thread is in another language for `activity`, where no sample can reach it.
  void go_abroad(std::shared_ptr<Activity> activity);
  /// It waits for the lock, which is no fault of its callback.
  void queue_for_lock();
  void come_home();

  /// Books the time since the last sample. Returns how long `activity` has held the loop in this turn.
  std::chrono::milliseconds charge(const std::shared_ptr<Activity>& activity);
  /// Another of its timers starts, with a budget of its own.
  void forgive(const std::shared_ptr<Activity>& activity);

 private:
  [[noreturn]] void watch(void (*sample)());
  std::chrono::milliseconds book(const std::shared_ptr<Activity>& activity, std::chrono::milliseconds time);

  /// Odd during a turn.
  std::atomic<std::uint64_t> phase_ = 0;
  std::atomic<bool> asleep_ = false;
  std::atomic<bool> queueing_ = false;
  Signal alarm_;

  std::mutex mutex_;
  std::shared_ptr<Activity> abroad_;
  std::chrono::milliseconds unbooked_{};
  std::unordered_map<std::shared_ptr<Activity>, std::chrono::milliseconds> booked_;
};

}  // namespace koine::js
