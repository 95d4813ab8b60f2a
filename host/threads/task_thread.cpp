#include "host/threads/task_thread.h"

#include <condition_variable>
#include <deque>

#include "host/threads/threads.h"

namespace koine {

/// An empty task is the last.
struct TaskThread::Queue {
  std::function<void()> pop() {
    std::unique_lock lock(mutex);
    more.wait(lock, [this] { return !tasks.empty(); });
    auto task = std::move(tasks.front());
    tasks.pop_front();
    return task;
  }

  std::mutex mutex;
  std::condition_variable more;
  std::deque<std::function<void()>> tasks;
};

TaskThread::TaskThread(Threads& threads) : queue_(std::make_shared<Queue>()) {
  threads.script_threads().start([&threads, queue = queue_] {
    while (const auto task = queue->pop()) task();
    threads.forget_thread();
  });
}

void TaskThread::run(std::function<void()> task) {
  const std::lock_guard lock(queue_->mutex);
  queue_->tasks.push_back(std::move(task));
  queue_->more.notify_one();
}

}  // namespace koine
