#pragma once

#include <mutex>
#include <set>
#include <vector>

#include "host/threads/script_threads.h"
#include "host/threads/timers.h"
#include "host/threads/worker_pool.h"
#include "kobject/engine.h"
#include "kobject/thread.h"

namespace koine {

/// The threads on which a host's work runs. Thread-safe, and never destroyed.
class Threads {
 public:
  using Task = WorkerPool::Task;

  Threads(std::vector<Engine*> engines, std::size_t most_in_pool);

  Timers& timers() { return timers_; }
  ScriptThreads& script_threads() { return script_threads_; }
  /// Threads that may enter every engine in place.
  WorkerPool& script_workers() { return script_workers_; }
  /// Ordinary threads, which come even while an engine is stuck: for the registry.
  WorkerPool& plain_workers() { return plain_workers_; }
  [[nodiscard]] std::size_t workers() const { return script_workers_.threads() + plain_workers_.threads(); }
  /// The engine that makes the script workers, or null where none needs to.
  [[nodiscard]] Engine* supplier() const;

  /// Runs the task on a script worker, or on a substitute while the engine that makes those is held up.
  void run_script(Task task);
  /// `Host::start_thread` and `Host::hand_over`.
  void start_loop(Task body);
  void hand_over(const Task& body);

  /// Whether other workspaces wait for this chain of calls: it turns an event loop, or keeps an engine's lock.
  [[nodiscard]] bool holds_up_others() const;
  /// Drops what scripts left in this thread's local storage.
  void forget_thread() const;

 private:
  const std::vector<Engine*> engines_;
  const std::size_t most_in_pool_;
  Timers timers_;
  ScriptThreads script_threads_{*this};
  WorkerPool script_workers_;
  WorkerPool plain_workers_;
  mutable std::mutex mutex_;
  std::set<LogicalThread> loops_;
};

}  // namespace koine
