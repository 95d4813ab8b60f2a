#pragma once

#include <v8-platform.h>

#include <condition_variable>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "kobject/activity.h"

namespace koine::js {

/// Runs V8's background tasks on threads that start when there is work, and can end before a fork. Thread-safe.
class BackgroundThreads {
 public:
  /// As many as Node has.
  static constexpr std::size_t most = 4;

  void post(std::unique_ptr<v8::Task> task, v8::TaskPriority priority);
  void post_at(std::unique_ptr<v8::Task> task, Clock::time_point time);
  /// Waits for the tasks that a script's progress depends on.
  void await_urgent();

  /// Runs the tasks that are due, and ends the threads. Delayed and later tasks are kept for `resume`.
  void pause();
  void resume();

 private:
  void work();
  void run_first(std::deque<std::unique_ptr<v8::Task>>& queue, std::unique_lock<std::mutex>& lock);
  void find_thread();

  std::mutex mutex_;
  std::condition_variable posted_;
  std::condition_variable urgent_done_;
  std::deque<std::unique_ptr<v8::Task>> urgent_;
  std::deque<std::unique_ptr<v8::Task>> ordinary_;
  std::multimap<Clock::time_point, std::unique_ptr<v8::Task>> delayed_;
  std::vector<std::jthread> threads_;
  /// Those that have no task, whether or not they have woken yet.
  std::size_t idle_ = 0;
  std::size_t unfinished_urgent_ = 0;
  bool paused_ = false;
};

}  // namespace koine::js
