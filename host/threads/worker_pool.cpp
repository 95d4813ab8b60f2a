#include "host/threads/worker_pool.h"

#include <chrono>
#include <string>

#include "kobject/log.h"

namespace koine {
namespace {

constexpr std::chrono::seconds longest_idle{5};

}  // namespace

void WorkerPool::start_spares() { add_threads(std::unique_lock(mutex_)); }

void WorkerPool::run(Task task) {
  std::unique_lock lock(mutex_);
  tasks_.push_back(std::move(task));
  add_threads(lock);
  lock.unlock();
  more_.notify_one();
}

bool WorkerPool::try_run(Task task) {
  {
    const std::lock_guard lock(mutex_);
    if (threads_ - exempt_ - free_ + tasks_.size() >= options_.most_threads) return false;
  }
  run(std::move(task));
  return true;
}

bool WorkerPool::run_if_idle(Task& task) {
  std::unique_lock lock(mutex_);
  if (free_ - starting_ <= tasks_.size()) return false;
  tasks_.push_back(std::move(task));
  add_threads(lock);
  lock.unlock();
  more_.notify_one();
  return true;
}

void WorkerPool::exempt(std::ptrdiff_t threads) {
  const std::unique_lock lock(mutex_);
  exempt_ += threads;
  add_threads(lock);
}

std::size_t WorkerPool::threads() const {
  const std::lock_guard lock(mutex_);
  return threads_;
}

void WorkerPool::add_threads(const std::unique_lock<std::mutex>&) {
  while (free_ < tasks_.size() + options_.spares && threads_ < options_.most_threads + exempt_) {
    try {
      options_.spawn([this] { work(); });
    } catch (const std::exception& error) {
      log(LogLevel::error, std::string("cannot start a thread, so work waits for one: ") + error.what());
      break;
    }
    ++threads_;
    ++starting_;
    ++free_;
  }
  is_short_.store(tasks_.size() > free_, std::memory_order_relaxed);
}

void WorkerPool::work() {
  const auto has_task = [this] { return !tasks_.empty(); };
  std::unique_lock lock(mutex_);
  --starting_;
  for (;;) {
    // One more than the spares stays, so that a lone client does not make a thread for each request.
    if (free_ <= options_.spares + 1) {
      more_.wait(lock, has_task);
    } else if (!more_.wait_for(lock, longest_idle, has_task)) {
      if (free_ > options_.spares + 1 + kept_idle_) break;
      continue;
    }
    Task task = std::move(tasks_.front());
    tasks_.pop_front();
    --free_;
    lock.unlock();
    task();
    task = nullptr;
    lock.lock();
    ++free_;
    is_short_.store(tasks_.size() > free_, std::memory_order_relaxed);
  }
  --free_;
  --threads_;
  lock.unlock();
  options_.at_thread_end();
}

}  // namespace koine
