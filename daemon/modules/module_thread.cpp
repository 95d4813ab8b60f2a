#include "daemon/modules/module_thread.h"

#include <condition_variable>
#include <deque>
#include <future>

#include "daemon/host/runtime.h"
#include "kobject/strand.h"

namespace koine {

struct ModuleThread::Queue {
  /// An empty task is the last.
  void push(std::function<void()> task) {
    const std::lock_guard lock(mutex);
    tasks.push_back(std::move(task));
    more.notify_one();
  }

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

ModuleThread::ModuleThread(Runtime& runtime) : queue_(std::make_shared<Queue>()) {
  runtime.start_thread([&runtime, queue = queue_] {
    while (const auto task = queue->pop()) task();
    runtime.forget_thread();
  });
}

ModuleThread::~ModuleThread() { queue_->push(nullptr); }

Value ModuleThread::run(const std::shared_ptr<Activity>& activity, std::chrono::milliseconds limit,
                        std::function<Value()> step) {
  const auto done = std::make_shared<Signal>();
  const auto task = std::make_shared<std::packaged_task<Value()>>([activity, step = std::move(step)] {
    const Strand strand(activity);
    return step();
  });
  auto result = task->get_future();
  queue_->push([task, done] {
    (*task)();
    done->notify();
  });
  try {
    if (!done->wait(limit.count() > 0 ? std::optional(Clock::now() + limit) : std::nullopt)) {
      throw Error(Fault::timeout, "timed out after " + std::to_string(limit.count()) + " ms");
    }
  } catch (const Error& reason) {
    activity->stop(reason);
    throw;
  }
  return result.get();
}

}  // namespace koine
