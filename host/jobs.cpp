#include "host/jobs.h"

#include "host/hosted_workspace.h"
#include "host/threads/threads.h"
#include "kobject/activity_frame.h"
#include "kobject/log.h"

namespace koine {
namespace {

/// How long a job waits for the one before it, or for the request that posted it.
constexpr std::chrono::milliseconds courtesy{50};

}  // namespace

std::function<void()> Jobs::add(Schedule schedule, std::function<void()> body) {
  const auto due = Clock::now() + schedule.delay;
  const auto job =
      std::make_shared<Job>(std::move(schedule), std::make_shared<const std::function<void()>>(std::move(body)), due);
  const Lock lock(mutex_);
  if (job->schedule.delay == Clock::duration::zero()) {
    due_.push_back(job);
    rouse(lock);
  } else {
    set_alarm(lock, job);
  }
  return [self = shared_from_this(), job] { self->cancel(*job); };
}

void Jobs::hold_briefly() {
  const Lock lock(mutex_);
  // Those that are due already would starve under a stream of requests that post.
  if (!hold_ && due_.empty())
    hold_ = threads_.timers().after(courtesy, [self = shared_from_this()] { self->let_go(); });
}

void Jobs::let_go() {
  const Lock lock(mutex_);
  if (const auto ticket = std::exchange(hold_, std::nullopt)) threads_.timers().cancel(*ticket);
  rouse(lock);
}

void Jobs::set_paused(bool paused) {
  const Lock lock(mutex_);
  paused_ = paused;
  rouse(lock);
}

void Jobs::set_alarm(const Lock&, const JobRef& job) {
  job->alarm = threads_.timers().at(job->due, [self = shared_from_this(), job] {
    const Lock lock(self->mutex_);
    self->due_.push_back(job);
    self->rouse(lock);
  });
}

void Jobs::cancel(Job& job) {
  Lock lock(mutex_);
  const auto dropped = std::move(job.body);
  const auto alarm = job.alarm;
  lock.unlock();
  if (alarm) threads_.timers().cancel(*alarm);
}

void Jobs::rouse(const Lock& lock) {
  if (served_ || !has_work(lock)) return;
  served_ = true;
  // The daemon's own jobs may have no script to call, and must then run even while an engine is stuck.
  const auto serve = [self = shared_from_this()] { self->work(); };
  workspace_.expired() ? threads_.plain_workers().run(serve) : threads_.run_script(serve);
}

void Jobs::work() {
  Lock lock(mutex_);
  while (has_work(lock)) {
    const JobRef job = std::move(due_.front());
    due_.pop_front();
    auto body = job->body;
    if (!body) continue;
    const auto own_turn = ++turn_;
    lock.unlock();

    const auto impatience = threads_.timers().after(courtesy, [self = shared_from_this(), own_turn] {
      const Lock lock(self->mutex_);
      if (self->turn_ != own_turn) return;
      ++self->turn_;
      self->served_ = false;
      self->rouse(lock);
    });
    const bool ran_away = run(*body);
    threads_.timers().cancel(impatience);
    body.reset();

    lock.lock();
    follow_up(lock, job, ran_away);
    if (turn_ != own_turn) return;
    ++turn_;
  }
  served_ = false;
}

/// Returns whether it had to be stopped for taking too long.
bool Jobs::run(const std::function<void()>& body) {
  const auto workspace = workspace_.lock();
  const auto activity = std::make_shared<Activity>(workspace, workspace ? workspace->root() : nullptr);
  const auto budget = stop_times().background;
  const auto deadline = threads_.timers().after(budget, [activity, budget] {
    activity->stop(Error(Fault::timeout, "it ran for more than " + std::to_string(budget.count()) +
                                             " ms (setting background-ms), and will not run again"));
  });
  try {
    const ActivityFrame activity_frame(activity);
    body();
  } catch (...) {
    const Error error = current_error();
    log(error.fault() == Fault::cancelled ? LogLevel::debug : LogLevel::error, "a job failed: " + error.report());
  }
  threads_.timers().cancel(deadline);
  return activity->stopped() && activity->stop_reason().fault() == Fault::timeout;
}

void Jobs::follow_up(Lock& lock, const JobRef& job, bool ran_away) {
  if (!job->body) return;
  const Schedule& schedule = job->schedule;
  if (schedule.repeats && !ran_away) {
    job->due += schedule.delay * ((Clock::now() - job->due) / schedule.delay + 1);
    return set_alarm(lock, job);
  }
  if (!schedule.when_over) return;
  lock.unlock();
  schedule.when_over();
  lock.lock();
}

}  // namespace koine
