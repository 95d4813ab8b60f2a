#pragma once

#include <chrono>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>

#include "host/threads/timers.h"

namespace koine {

class Threads;
class HostedWorkspace;

/// Runs jobs on worker threads, one at a time in the order in which they fall due. One that takes long is left to
/// itself while the others go on, and is stopped once it has used up the background time. Thread-safe.
class Jobs : public std::enable_shared_from_this<Jobs> {
 public:
  struct Schedule {
    Clock::duration delay{};
    /// Whether it runs again after each further `delay`.
    bool repeats = false;
    /// Called once it will not run again, unless it was cancelled.
    std::function<void()> when_over{};
  };

  /// Its jobs run for `workspace`, or for none.
  Jobs(Threads& threads, std::weak_ptr<HostedWorkspace> workspace)
      : threads_(threads), workspace_(std::move(workspace)) {}

  /// Gives the function that cancels it. Neither waits. What `body` throws is logged.
  std::function<void()> add(Schedule schedule, std::function<void()> body);
  /// Starts no job for a moment, or until `let_go`.
  void hold_briefly();
  void let_go();
  /// No job starts while they are paused.
  void set_paused(bool paused);

 private:
  using Lock = std::unique_lock<std::mutex>;

  struct Job {
    Schedule schedule;
    /// Null once cancelled.
    std::shared_ptr<const std::function<void()>> body;
    Clock::time_point due;
    std::optional<Timers::Ticket> alarm{};
  };
  using JobRef = std::shared_ptr<Job>;

  void set_alarm(const Lock& lock, const JobRef& job);
  void cancel(Job& job);
  [[nodiscard]] bool has_work(const Lock&) const { return !due_.empty() && !paused_ && !hold_; }
  void rouse(const Lock& lock);
  void work();
  bool run(const std::function<void()>& body);
  void follow_up(Lock& lock, const JobRef& job, bool ran_away);

  Threads& threads_;
  const std::weak_ptr<HostedWorkspace> workspace_;

  std::mutex mutex_;
  std::deque<JobRef> due_;
  /// Whether a worker takes jobs from `due_`.
  bool served_ = false;
  /// Changes with every job that starts or ends on that worker, and when it is passed over.
  std::uint64_t turn_ = 0;
  /// The end of the hold that is in force.
  std::optional<Timers::Ticket> hold_;
  bool paused_ = false;
};

}  // namespace koine
