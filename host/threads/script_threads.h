#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <set>

#include "kobject/activity.h"

namespace koine {

class Threads;
class TaskThread;

/// Makes the threads that may enter every engine in place. An engine that supplies them needs its lock for that, so
/// while it is held up, ordinary threads serve as substitutes. Thread-safe, and never destroyed.
class ScriptThreads {
 public:
  using Task = std::function<void()>;

  explicit ScriptThreads(Threads& threads) : threads_(threads) {}

  /// Never waits, but the thread may be long in coming.
  void start(const Task& body);
  /// Runs `task` once: through `ask`, or on a substitute if the supplier is too slow.
  void insist(const std::function<void(const Task&)>& ask, Task task);
  /// On a substitute, the one thread to which it hands over. Null elsewhere.
  TaskThread* partner();

 private:
  struct Offer {
    Task task;
    std::atomic<bool> taken = false;
  };

  [[nodiscard]] bool is_stalled() const;
  void watch(const std::shared_ptr<Offer>& offer);
  void substitute(const std::shared_ptr<Offer>& offer);

  Threads& threads_;
  mutable std::mutex mutex_;
  /// When each thread that has not come yet was asked for.
  std::multiset<Clock::time_point> awaited_;
};

}  // namespace koine
