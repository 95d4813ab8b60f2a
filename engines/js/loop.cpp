#include "engines/js/loop.h"

#include <node.h>
#include <poll.h>

#include <limits>
#include <thread>

#include "engines/js/crossing.h"
#include "engines/js/interrupt.h"

namespace koine::js {
namespace {

constexpr std::chrono::milliseconds longest_wait_for_jobs{50};
/// An aside that lasts longer is stuck on a slow client, or on another engine's lock.
constexpr std::chrono::milliseconds longest_aside{100};
constexpr std::chrono::microseconds aside_pause{250};

std::uint64_t due_time(const uv_loop_t* events, int timeout) {
  return timeout < 0 ? std::numeric_limits<std::uint64_t>::max() : uv_now(events) + static_cast<unsigned>(timeout);
}

}  // namespace

void Loop::prepare(node::Environment* environment, uv_loop_t* events) {
  environment_ = environment;
  events_ = events;
  waker_ = new uv_async_t;
  uv_async_init(events_, waker_, nullptr);
}

void Loop::run() {
  thread_ = logical_thread();
  while (true) {
    const int timeout = turn();
    pollfd ready{.fd = uv_backend_fd(events_), .events = POLLIN, .revents = 0};
    if (timeout != 0) poll(&ready, 1, timeout);
  }
}

int Loop::turn() {
  {
    EngineEntry entry(EngineEntry::Purpose::turn);
    InJs& js = entry.js();
    if (!must_hold_back(js)) {
      turning_ = true;
      runtime().watchdog.begin_turn();
      {
        // Closing this runs the ticks and the promise jobs.
        const node::CallbackScope scope(environment_, js.context()->Global(), {0, 0});
        run_tasks(js);
      }
      if (jobs_left_) release_job_waiters();
      uv_run(events_, UV_RUN_NOWAIT);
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
  if (is_this_thread()) return;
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

void Loop::note_failure(int status) {
  const std::lock_guard lock(mutex_);
  if (!failure_) failure_ = status;
  finishing_ = false;
  finished_.notify();
}

bool Loop::is_alive(InJs& js) {
  auto* const waker = reinterpret_cast<uv_handle_t*>(waker_);
  uv_unref(waker);
  const bool alive = uv_loop_alive(events_) != 0;
  uv_ref(waker);
  return alive || awaited_ != 0 || runtime().jobs.has_work(js);
}

void Loop::check_finished(InJs& js) {
  if (is_alive(js) || (node::EmitProcessBeforeExit(environment_).IsJust() && is_alive(js))) return;
  finishing_ = false;
  finished_.notify();
}

std::optional<int> Loop::finish() {
  std::unique_lock lock(mutex_);
  if (failure_) return failure_;
  lock.unlock();
  finishing_ = true;
  post([](InJs& /*js*/) {});
  finished_.wait();
  lock.lock();
  return failure_;
}

}  // namespace koine::js
