#pragma once

#include <functional>
#include <memory>

namespace koine {

class Threads;

/// One thread that may enter every engine in place, for tasks that share its thread-bound things. It ends, after the
/// tasks that it still has, when this goes.
class TaskThread {
 public:
  explicit TaskThread(Threads& threads);
  TaskThread(const TaskThread&) = delete;
  TaskThread& operator=(const TaskThread&) = delete;
  ~TaskThread() { run(nullptr); }

  /// Never waits. The task must not throw.
  void run(std::function<void()> task);

 private:
  struct Queue;
  std::shared_ptr<Queue> queue_;
};

}  // namespace koine
