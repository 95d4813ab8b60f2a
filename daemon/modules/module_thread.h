#pragma once

#include <chrono>
#include <functional>
#include <memory>

#include "host/threads/task_thread.h"
#include "kobject/activity.h"

namespace koine {

/// The thread on which one module's steps run.
class ModuleThread {
 public:
  explicit ModuleThread(Threads& threads) : thread_(threads) {}

  /// Runs `step` for `activity` and waits for it. At the `limit` (zero for none), or a stop of the caller, the activity
  /// is stopped and left behind, so `step` must own all that it uses.
  Value run(const std::shared_ptr<Activity>& activity, std::chrono::milliseconds limit, std::function<Value()> step);

 private:
  TaskThread thread_;
};

}  // namespace koine
