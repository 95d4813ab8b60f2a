#include "host/threads/threads.h"

#include <algorithm>
#include <optional>
#include <thread>

#include "host/threads/task_thread.h"
#include "kobject/activity_frame.h"
#include "kobject/thread_mark.h"

namespace koine {
namespace {

void start_plain_thread(const std::function<void()>& body) { std::thread(body).detach(); }

/// Whether the frame is in its cleanup after a stop.
bool was_told(const ActivityFrame& activity_frame) {
  return activity_frame.activity()->stopped() && activity_frame.urgency() == Urgency::none;
}

}  // namespace

Threads::Threads(std::vector<Engine*> engines, std::size_t most_in_pool)
    : engines_(std::move(engines)),
      most_in_pool_(most_in_pool),
      script_workers_({.spawn = [this](const Task& body) { script_threads_.start(body); },
                       .at_thread_end = [this] { forget_thread(); },
                       .most_threads = most_in_pool,
                       .spares = 4}),
      plain_workers_({.spawn = start_plain_thread,
                      .at_thread_end = [this] { forget_thread(); },
                      .most_threads = most_in_pool,
                      .spares = 0}) {}

Engine* Threads::supplier() const {
  const auto found =
      std::ranges::find_if(engines_, [](const Engine* engine) { return engine->info().supplies_threads; });
  return found == engines_.end() ? nullptr : *found;
}

void Threads::start_loop(Task body) {
  const auto turn_loop = [this, body = std::move(body)] {
    std::unique_lock lock(mutex_);
    loops_.insert(logical_thread());
    lock.unlock();
    body();
    lock.lock();
    loops_.erase(logical_thread());
  };
  script_threads_.insist([this](const Task& task) { script_threads_.start(task); }, turn_loop);
}

void Threads::run_script(Task task) {
  if (script_workers_.run_if_idle(task)) return;
  script_threads_.insist([this](const Task& once) { script_workers_.run(once); }, std::move(task));
}

bool Threads::holds_up_others() const {
  const std::lock_guard lock(mutex_);
  return KeptLock::held_here() || loops_.contains(logical_thread());
}

void Threads::hand_over(const Task& body) {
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
    throw Error::past_limit("number of busy threads", most_in_pool_, "max-pool-threads");
  }
  done.wait_through_stops();
  if (failure) throw Error(*failure);
}

void Threads::forget_thread() const {
  for (Engine* engine : engines_) engine->forget_thread();
  is_thread_marked = false;
}

}  // namespace koine
