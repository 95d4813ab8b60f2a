#include "daemon/modules/module_thread.h"

#include <future>

#include "kobject/activity_frame.h"

namespace koine {

Value ModuleThread::run(const std::shared_ptr<Activity>& activity, std::chrono::milliseconds limit,
                        std::function<Value()> step) {
  const auto done = std::make_shared<Signal>();
  const auto task = std::make_shared<std::packaged_task<Value()>>([activity, step = std::move(step)] {
    const ActivityFrame activity_frame(activity);
    return step();
  });
  auto result = task->get_future();
  thread_.run([task, done] {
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
