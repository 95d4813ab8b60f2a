#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <deque>
#include <functional>
#include <mutex>

namespace koine {

/// Threads that come on demand and go when long idle. Thread-safe, and never destroyed.
class WorkerPool {
 public:
  using Task = std::function<void()>;

  struct Options {
    /// Starts a thread and never waits.
    std::function<void(const Task&)> spawn;
    /// Runs last on each thread.
    Task at_thread_end;
    std::size_t most_threads;
    /// Idle threads kept ready, since making one may need a lock that a script holds.
    std::size_t spares;
  };

  explicit WorkerPool(Options options) : options_(std::move(options)) {}

  void start_spares();
  /// Never waits. Past the limit, the task waits for a thread. It must not throw.
  void run(Task task);
  /// As `run`, but false where the task would have to wait.
  bool try_run(Task task);
  /// Takes the task only where an idle thread can start on it at once.
  bool run_if_idle(Task& task);
  /// A task that keeps its thread for long says so, and then does not count against the limit.
  void exempt(std::ptrdiff_t threads);
  /// Lets so many more idle threads stay, however long they wait. None is made for that.
  void keep_idle(std::ptrdiff_t threads) { kept_idle_ += threads; }

  [[nodiscard]] std::size_t threads() const;
  /// Whether a task waits for a thread that is not on its way. Takes no lock.
  [[nodiscard]] bool is_short() const { return is_short_.load(std::memory_order_relaxed); }

 private:
  void add_threads(const std::unique_lock<std::mutex>& lock);
  void work();

  Options options_;
  mutable std::mutex mutex_;
  std::condition_variable more_;
  std::deque<Task> tasks_;
  std::size_t threads_ = 0;
  /// Waiting for a task, or still starting.
  std::size_t free_ = 0;
  std::size_t starting_ = 0;
  std::size_t exempt_ = 0;
  std::atomic<std::size_t> kept_idle_ = 0;
  std::atomic<bool> is_short_ = false;
};

}  // namespace koine
