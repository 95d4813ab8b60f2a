#pragma once

#include <chrono>
#include <functional>
#include <memory>

#include "kobject/activity.h"

namespace koine {

class Runtime;

/// The thread on which one module's steps run, so that they share its thread-bound things. It ends, after the steps
/// that it still has, when this goes.
class ModuleThread {
 public:
  explicit ModuleThread(Runtime& runtime);
  ModuleThread(const ModuleThread&) = delete;
  ModuleThread& operator=(const ModuleThread&) = delete;
  ~ModuleThread();

  /// Runs `step` for `activity` and waits for it. At the `limit` (zero for none), or a stop of the caller, the activity
  /// is stopped and left behind, so `step` must own all that it uses.
  Value run(const std::shared_ptr<Activity>& activity, std::chrono::milliseconds limit, std::function<Value()> step);

 private:
  struct Queue;
  std::shared_ptr<Queue> queue_;
};

}  // namespace koine
