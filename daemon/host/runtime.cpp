#include "daemon/host/runtime.h"

#include <optional>
#include <thread>

#include "daemon/host/task_thread.h"
#include "daemon/script/api.h"
#include "kobject/activity_frame.h"

namespace koine {
namespace {

void start_plain_thread(const std::function<void()>& body) { std::thread(body).detach(); }

/// Whether the frame is in its cleanup after a stop.
bool was_told(const ActivityFrame& activity_frame) {
  return activity_frame.activity()->stopped() && activity_frame.urgency() == Urgency::none;
}

}  // namespace

Runtime::Runtime(const Settings& settings, Engines engines)
    : settings_(settings),
      engines_(std::move(engines)),
      script_workers_({.spawn = [this](const WorkerPool::Task& body) { script_threads_.start(body); },
                       .at_thread_end = [this] { forget_thread(); },
                       .most_threads = settings.limits.pool_threads,
                       .spares = 4}),
      plain_workers_({.spawn = start_plain_thread,
                      .at_thread_end = [this] { forget_thread(); },
                      .most_threads = settings.limits.pool_threads,
                      .spares = 0}),
      api_(make_library_api(*this)) {}

void Runtime::start() {
  engines_.start(*this);
  interrupter_.start(engines_.all());
  for (Engine* engine : engines_.all()) engine->open();
  script_workers_.start_spares();
}

void Runtime::start_thread(std::function<void()> body) {
  const auto turn_loop = [this, body = std::move(body)] {
    std::unique_lock lock(mutex_);
    loops_.insert(logical_thread());
    lock.unlock();
    body();
    lock.lock();
    loops_.erase(logical_thread());
  };
  script_threads_.insist([this](const WorkerPool::Task& task) { script_threads_.start(task); }, turn_loop);
}

void Runtime::run_script(WorkerPool::Task task) {
  if (script_workers_.run_if_idle(task)) return;
  script_threads_.insist([this](const WorkerPool::Task& once) { script_workers_.run(once); }, std::move(task));
}

bool Runtime::holds_up_others() const {
  const std::lock_guard lock(mutex_);
  return KeptLock::held_here() || loops_.contains(logical_thread());
}

void Runtime::hand_over(const std::function<void()>& body) {
  ActivityFrame* const waiting = ActivityFrame::current();
  const LogicalThread chain = logical_thread();
  std::optional<Error> failure;
  Signal done;
  const auto task = [&] {
    {
      const StandIn stand_in(chain);
      // The two frames are one line of work, so a stop is told to it once.
      std::optional<ActivityFrame> activity_frame;
      if (waiting != nullptr) activity_frame.emplace(waiting->activity());
      if (activity_frame && was_told(*waiting)) activity_frame->tell();
      try {
        body();
      } catch (...) {
        failure = current_error();
      }
      if (activity_frame && was_told(*activity_frame)) waiting->tell();
    }
    done.notify();
  };
  if (TaskThread* partner = script_threads_.partner()) {
    partner->run(task);
  } else if (!script_workers_.try_run(task)) {
    throw Error::past_limit("number of busy threads", settings_.limits.pool_threads, "max-pool-threads");
  }
  done.wait_through_stops();
  if (failure) throw Error(*failure);
}

void Runtime::forget_thread() const {
  for (Engine* engine : engines_.all()) engine->forget_thread();
}

}  // namespace koine
