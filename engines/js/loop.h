#pragma once

#include <uv.h>

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>
#include <vector>

#include "engines/js/in_js.h"
#include "kobject/activity_frame.h"
#include "kobject/function_ref.h"
#include "kobject/thread.h"

namespace node {
class Environment;
}

namespace koine::js {

/// Node's event loop, and the one thread that runs its callbacks, ticks and promise jobs. Thread-safe.
class Loop {
 public:
  using Task = std::function<void(InJs&)>;

  void prepare(node::Environment* environment, uv_loop_t* events);
  [[noreturn]] void run();
  /// For a template, where no thread runs it: turns it once, and again while `is_wanted` and it has anything to wait
  /// for. Gives the status of a failure.
  std::optional<int> run_while(FunctionRef<bool(InJs&)> is_wanted);
  [[nodiscard]] uv_loop_t* events() const { return events_; }
  [[nodiscard]] bool is_this_thread() const { return thread_ == logical_thread(); }

  /// Has the loop run `task`, which is how a thread that must not wait gets something done. Never waits.
  void post(Task task);
  void run_tasks(InJs& js);

  /// For another thread that is about to give up the lock: wakes the loop if its scripts left it something to do.
  void notice_work(InJs& js);
  /// Gives the loop a moment to run the promise jobs that an entry has left, as Node would before anything else.
  void let_jobs_run() {
    if (jobs_left_.load(std::memory_order_relaxed)) wait_for_jobs();
  }

  /// The loop is about to hand over an outcome from inside a job. The next request must not overtake the jobs behind
  /// it.
  void note_delivery() { jobs_left_ = true; }

  /// Marks a script's call abroad that it cannot know of, such as a `console.log`. The loop holds back for it,
  /// or the script would see its own jobs and timers run early.
  void begin_aside(InJs& js);
  void end_aside(InJs& js);

  /// Counts the foreign promises that scripts wait for, which keep a program running as its timers do.
  void count_awaited(InJs& js, int change);
  /// Whether Node would go on running for it.
  bool is_alive(InJs& js);
  /// A background error or exit, which ends `finish` as it would end a program. May give up the lock.
  void note_failure(InJs& js, int status);
  /// Whether other files' work goes on after an exit with status 0. `finish` then waits only for what will end.
  void outlive_exit(InJs& js, bool outlives);
  /// A program's main script has run. The loop now starts and ends just as Node's, exit hooks included.
  void run_as_program(InJs& js);
  /// Waits until nothing keeps the loop alive, and gives the status of a failure.
  std::optional<int> finish();

  // Node runs no callback once its program has failed or ended. This process lives on for other languages' hooks, and
  // perhaps for more requests, so the loop only rests: for a while, or until a call may need it.

  void rest(Clock::time_point until);
  /// If it rests, the process is now known to be ending.
  void prolong_rest();
  /// For the promise jobs of exit hooks.
  void run_jobs_if_resting(InJs& js);
  void end_rest() {
    if (resting_.load(std::memory_order_relaxed)) rest({});
  }

 private:
  int turn();
  void await_events(int timeout);
  void run_events(InJs& js);
  void wait_out_rest();
  bool must_hold_back(InJs& js);
  void check_finished(InJs& js);
  bool keeps_from_finishing(InJs& js);
  void end_program(InJs& js);
  void wake();
  void wait_for_jobs();
  void release_job_waiters();

  node::Environment* environment_ = nullptr;
  uv_loop_t* events_ = nullptr;
  uv_async_t* waker_ = nullptr;
  uv_prepare_t* stopper_ = nullptr;
  std::atomic<LogicalThread> thread_ = nullptr;

  // Guarded by the engine's lock.
  bool turning_ = false;
  /// When the next turn is due, on libuv's clock.
  std::uint64_t due_ = 0;
  int asides_ = 0;
  std::optional<Clock::time_point> holding_back_since_;
  int awaited_ = 0;
  bool is_program_ = false;
  bool outlives_exit_ = false;
  /// Whether Node would now call `uv_run` anew.
  bool starts_afresh_ = false;

  std::atomic<bool> jobs_left_ = false;
  std::atomic<bool> finishing_ = false;
  std::atomic<bool> resting_ = false;
  Signal finished_;

  std::mutex mutex_;
  std::condition_variable jobs_ran_;
  std::condition_variable rest_changed_;
  Clock::time_point rest_end_;
  std::vector<Task> tasks_;
  std::optional<int> failure_;
};

}  // namespace koine::js
