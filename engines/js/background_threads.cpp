#include "engines/js/background_threads.h"

#include <algorithm>
#include <system_error>

namespace koine::js {

void BackgroundThreads::post(std::unique_ptr<v8::Task> task, v8::TaskPriority priority) {
  const std::lock_guard lock(mutex_);
  const bool is_urgent = priority == v8::TaskPriority::kUserBlocking;
  (is_urgent ? urgent_ : ordinary_).push_back(std::move(task));
  if (is_urgent) ++unfinished_urgent_;
  find_thread();
}

void BackgroundThreads::post_at(std::unique_ptr<v8::Task> task, Clock::time_point time) {
  const std::lock_guard lock(mutex_);
  delayed_.emplace(time, std::move(task));
  find_thread();
}

void BackgroundThreads::await_urgent() {
  std::unique_lock lock(mutex_);
  urgent_done_.wait(lock, [this] { return unfinished_urgent_ == 0 || threads_.empty(); });
}

void BackgroundThreads::pause() {
  std::vector<std::jthread> ending;
  const std::lock_guard lock(mutex_);
  paused_ = true;
  ending.swap(threads_);
  posted_.notify_all();
}

void BackgroundThreads::resume() {
  const std::lock_guard lock(mutex_);
  paused_ = false;
  find_thread();
}

void BackgroundThreads::find_thread() {
  if (paused_) return;
  posted_.notify_one();
  const std::size_t wanted = urgent_.size() + ordinary_.size() + (delayed_.empty() ? 0 : 1);
  if (idle_ >= wanted || threads_.size() == most) return;
  try {
    threads_.emplace_back([this] { work(); });
    ++idle_;
  } catch (const std::system_error&) {
    // A limit on processes counts threads too. V8 does what it cannot wait for itself, and the next task tries again.
    return;
  }
}

void BackgroundThreads::work() {
  for (std::unique_lock lock(mutex_);;) {
    while (!delayed_.empty() && delayed_.begin()->first <= Clock::now()) {
      ordinary_.push_back(std::move(delayed_.extract(delayed_.begin()).mapped()));
    }
    if (!urgent_.empty()) {
      run_first(urgent_, lock);
      if (--unfinished_urgent_ == 0) urgent_done_.notify_all();
    } else if (!ordinary_.empty()) {
      run_first(ordinary_, lock);
    } else if (paused_) {
      --idle_;
      return;
    } else if (delayed_.empty()) {
      posted_.wait(lock);
    } else {
      posted_.wait_until(lock, Clock::time_point(delayed_.begin()->first));
    }
  }
}

void BackgroundThreads::run_first(std::deque<std::unique_ptr<v8::Task>>& queue, std::unique_lock<std::mutex>& lock) {
  std::unique_ptr<v8::Task> task = std::move(queue.front());
  queue.pop_front();
  --idle_;
  lock.unlock();
  task->Run();
  task.reset();
  lock.lock();
  ++idle_;
}

}  // namespace koine::js
