#include "host/threads/timers.h"

#include <thread>

namespace koine {

void Timers::start() {
  std::thread([this] { run(); }).detach();
}

Timers::Ticket Timers::at(Clock::time_point time, std::function<void()> action) {
  const std::lock_guard lock(mutex_);
  const Ticket ticket{time, ++issued_};
  due_.emplace_hint(due_.end(), ticket, std::move(action));
  if (time < wakes_at_) {
    wakes_at_ = time;
    earlier_.notify_one();
  }
  return ticket;
}

void Timers::cancel(const Ticket& ticket) {
  std::unique_lock lock(mutex_);
  const auto cancelled = due_.extract(ticket);
  lock.unlock();
}

void Timers::run() {
  std::unique_lock lock(mutex_);
  for (;;) {
    // Even with its timer cancelled the thread sleeps on to `wakes_at_`, so that later timers need not wake it.
    if (wakes_at_ == Clock::time_point::max()) {
      earlier_.wait(lock);
    } else if (Clock::now() < wakes_at_) {
      earlier_.wait_until(lock, Clock::time_point(wakes_at_));
    } else if (due_.empty() || due_.begin()->first.first > Clock::now()) {
      wakes_at_ = due_.empty() ? Clock::time_point::max() : due_.begin()->first.first;
    } else {
      auto next = due_.extract(due_.begin());
      lock.unlock();
      next.mapped()();
      next = {};
      lock.lock();
    }
  }
}

}  // namespace koine
