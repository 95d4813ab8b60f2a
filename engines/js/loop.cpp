#include "engines/js/loop.h"

#include <node.h>
#include <poll.h>

#include <limits>
#include <thread>
#include <utility>

#include "engines/js/crossing.h"
#include "engines/js/interrupt.h"
#include "engines/js/natives.h"

namespace koine::js {
namespace {

constexpr std::chrono::milliseconds longest_wait_for_jobs{50};
/// An aside that lasts longer is stuck on a slow client, or on another engine's lock.
constexpr std::chrono::milliseconds longest_aside{100};
constexpr std::chrono::microseconds aside_pause{250};
/// After a failure: time for a command whose script has been answered to ask for the end, and then time for the end.
constexpr std::chrono::milliseconds rest_for_finish{100};
constexpr std::chrono::seconds rest_for_ending{2};

std::uint64_t due_time(const uv_loop_t* events, int timeout) {
  return timeout < 0 ? std::numeric_limits<std::uint64_t>::max() : uv_now(events) + static_cast<unsigned>(timeout);
}

Handle is_loop_alive(InJs& js, const Arguments& /*arguments*/) { return js.boolean(runtime().loop.is_alive(js)); }

Handle outlive_exit(InJs& js, const Arguments& arguments) {
  runtime().loop.outlive_exit(js, arguments[0]->IsTrue());
  return js.undefined();
}

Handle run_aside(InJs& js, const Arguments& arguments) {
  const CallAbroad::Unnoticed unnoticed;
  return js.apply(arguments[0], js.undefined(), {});
}

Handle finish_loop(InJs& js, const Arguments& /*arguments*/) {
  std::optional<int> failure;
  abroad(js, [&] { failure = runtime().loop.finish(); });
  return failure ? js.number(*failure) : js.undefined();
}

}  // namespace

void Loop::prepare(node::Environment* environment, uv_loop_t* events) {
  environment_ = environment;
  events_ = events;
  waker_ = new uv_async_t;
  uv_async_init(events_, waker_, nullptr);
  stopper_ = new uv_prepare_t;
  uv_prepare_init(events_, stopper_);
}

void Loop::run() {
  thread_ = logical_thread();
  while (true) {
    if (resting_) wait_out_rest();
    await_events(turn());
  }
}

std::optional<int> Loop::run_while(FunctionRef<bool(InJs&)> is_wanted) {
  thread_ = logical_thread();
  const auto goes_on = [&](InJs& js) { return !failure_ && is_wanted(js) && is_alive(js); };
  for (int timeout = turn(); enter(goes_on); timeout = turn()) await_events(timeout);
  thread_ = nullptr;
  return failure_;
}

void Loop::await_events(int timeout) {
  pollfd ready{.fd = uv_backend_fd(events_), .events = POLLIN, .revents = 0};
  if (timeout != 0) poll(&ready, 1, timeout);
}

int Loop::turn() {
  {
    EngineEntry entry(EngineEntry::Purpose::turn);
    InJs& js = entry.js();
    if (!resting_ && !must_hold_back(js)) {
      turning_ = true;
      runtime().watchdog.begin_turn();
      {
        // Closing this runs the ticks and the promise jobs.
        const node::CallbackScope scope(environment_, js.context()->Global(), {0, 0});
        run_tasks(js);
      }
      if (jobs_left_) release_job_waiters();
      run_events(js);
      if (finishing_) check_finished(js);
      resume_loop(js);
      if (jobs_left_) release_job_waiters();
      runtime().watchdog.end_turn();
      turning_ = false;

      uv_update_time(events_);
      const std::lock_guard lock(mutex_);
      const int timeout = runtime().jobs.has_work(js) || !tasks_.empty() ? 0 : uv_backend_timeout(events_);
      due_ = due_time(events_, timeout);
      return timeout;
    }
  }
  std::this_thread::sleep_for(aside_pause);
  return 0;
}

void Loop::run_events(InJs& js) {
  if (!std::exchange(starts_afresh_, false)) {
    uv_run(events_, UV_RUN_NOWAIT);
  } else if (is_alive(js)) {
    // Only this mode begins with the timers that are due. The stop keeps it from waiting.
    uv_prepare_start(stopper_, [](uv_prepare_t* stopper) {
      uv_prepare_stop(stopper);
      uv_stop(stopper->loop);
    });
    uv_run(events_, UV_RUN_DEFAULT);
  }
}

bool Loop::must_hold_back(InJs& /*js*/) {
  if (asides_ == 0) return false;
  if (!holding_back_since_) holding_back_since_ = Clock::now();
  return Clock::now() - *holding_back_since_ < longest_aside;
}

void Loop::begin_aside(InJs& /*js*/) {
  ++asides_;
  holding_back_since_.reset();
}

void Loop::end_aside(InJs& /*js*/) { --asides_; }

void Loop::wake() { uv_async_send(waker_); }

void Loop::post(Task task) {
  {
    const std::lock_guard lock(mutex_);
    tasks_.push_back(std::move(task));
  }
  wake();
}

void Loop::run_tasks(InJs& js) {
  std::vector<Task> tasks;
  {
    const std::lock_guard lock(mutex_);
    tasks.swap(tasks_);
  }
  for (const Task& task : tasks) {
    const v8::HandleScope handles(js.isolate());
    v8::TryCatch caught(js.isolate());
    caught.SetVerbose(true);
    from_script(js, [&] { task(js); });
  }
}

void Loop::notice_work(InJs& js) {
  if (turning_) return;
  const bool has_jobs = runtime().jobs.has_work(js);
  if (has_jobs) jobs_left_ = true;
  if (due_ != 0 && (has_jobs || due_time(events_, uv_backend_timeout(events_)) < due_)) {
    due_ = 0;
    wake();
  }
}

void Loop::wait_for_jobs() {
  if (is_this_thread() || resting_) return;
  std::unique_lock lock(mutex_);
  jobs_ran_.wait_for(lock, longest_wait_for_jobs, [this] { return !jobs_left_; });
  jobs_left_ = false;
}

void Loop::release_job_waiters() {
  const std::lock_guard lock(mutex_);
  jobs_left_ = false;
  jobs_ran_.notify_all();
}

void Loop::count_awaited(InJs& /*js*/, int change) { awaited_ += change; }

void Loop::note_failure(InJs& js, int status) {
  bool ends_process = false;
  {
    const std::lock_guard lock(mutex_);
    if (failure_ || (status == 0 && outlives_exit_)) return;
    failure_ = status;
    ends_process = finishing_.exchange(false) || is_program_;
  }
  if (runtime().host->is_private()) rest(Clock::now() + (ends_process ? rest_for_ending : rest_for_finish));
  finished_.notify();
  if (!resting_ || !EngineEntry::current()->is_turn()) return;
  release_job_waiters();
  const auto wait = [this] {
    runtime().watchdog.queue_for_lock();
    wait_out_rest();
  };
  abroad(js, wait, CallAbroad::Reason::delivery);
}

void Loop::outlive_exit(InJs& /*js*/, bool outlives) {
  outlives_exit_ = outlives;
  const std::lock_guard lock(mutex_);
  if (outlives && failure_ == 0) failure_.reset();
}

void Loop::rest(Clock::time_point until) {
  const std::lock_guard lock(mutex_);
  rest_end_ = until;
  resting_ = until > Clock::now();
  rest_changed_.notify_all();
}

void Loop::prolong_rest() {
  if (resting_) rest(Clock::now() + rest_for_ending);
}

void Loop::run_jobs_if_resting(InJs& js) {
  if (resting_ && !is_program_) js.context()->GetMicrotaskQueue()->PerformCheckpoint(js.isolate());
}

void Loop::wait_out_rest() {
  std::unique_lock lock(mutex_);
  while (Clock::now() < rest_end_) rest_changed_.wait_until(lock, Clock::time_point(rest_end_));
  resting_ = false;
}

bool Loop::is_alive(InJs& js) {
  auto* const waker = reinterpret_cast<uv_handle_t*>(waker_);
  uv_unref(waker);
  const bool alive = uv_loop_alive(events_) != 0;
  uv_ref(waker);
  return alive || awaited_ != 0 || runtime().jobs.has_work(js) || js.isolate()->HasPendingBackgroundTasks();
}

bool Loop::keeps_from_finishing(InJs& js) {
  if (!is_alive(js)) return false;
  if (is_program_ || !(outlives_exit_ || runtime().host->is_forkable())) return true;
  bool has_work = true;
  const v8::TryCatch caught(js.isolate());
  from_script(js, [&] { has_work = js.glue("hasFiniteWork")->IsTrue(); });
  return has_work;
}

void Loop::check_finished(InJs& js) {
  if (keeps_from_finishing(js)) return;
  if (node::EmitProcessBeforeExit(environment_).IsJust() && keeps_from_finishing(js)) {
    starts_afresh_ = is_program_;
    return;
  }
  if (is_program_ && finishing_) return end_program(js);
  finishing_ = false;
  finished_.notify();
}

void Loop::run_as_program(InJs& /*js*/) {
  const std::lock_guard lock(mutex_);
  is_program_ = starts_afresh_ = true;
  finishing_ = !failure_;
}

/// Only Node's own way out knows of a top-level await that never settled. It finds nothing left to spin for.
void Loop::end_program(InJs& js) {
  from_script(js, [&] { js.glue("forgetBeforeExit"); });
  auto* const waker = reinterpret_cast<uv_handle_t*>(waker_);
  uv_unref(waker);
  const int status = node::SpinEventLoop(environment_).FromMaybe(1);
  uv_ref(waker);
  note_failure(js, status);
}

std::optional<int> Loop::finish() {
  std::unique_lock lock(mutex_);
  if (!failure_) {
    finishing_ = true;
    lock.unlock();
    post([](InJs& /*js*/) {});
    // An exit that has since been outlived has left its notice.
    while (finishing_) finished_.wait();
    lock.lock();
  }
  const std::optional<int> failure = failure_;
  lock.unlock();
  prolong_rest();
  return failure;
}

void add_loop_natives(Natives& natives) {
  natives.add<is_loop_alive>("isLoopAlive");
  natives.add<run_aside>("aside");
  natives.add<outlive_exit>("outliveExit");
  natives.add<finish_loop>("finishLoop");
}

}  // namespace koine::js
