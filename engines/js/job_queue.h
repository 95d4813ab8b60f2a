#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "engines/js/in_js.h"

namespace koine::js {

/// Node's queues of promise jobs and ticks, and its stack of async ids: what a terminated script could damage.
/// All of it needs the lock.
class JobQueue {
 public:
  /// A position on the stack of async ids.
  struct AsyncMark {
    std::uint32_t depth = 0;
    double execution_id = 0;
    double trigger_id = 0;
  };

  void prepare(InJs& js);

  /// Whether the loop has a job, a tick or a rejection to see to.
  [[nodiscard]] bool has_work(InJs& js) const;
  [[nodiscard]] bool is_running(InJs& js) const;

  /// V8 empties its queue when it terminates a job. This moves the waiting jobs out of harm's way.
  void shelter(InJs& js);
  /// Puts sheltered jobs back, once V8's queue is empty.
  void restore(InJs& js);

  [[nodiscard]] AsyncMark mark(InJs& /*js*/) const {
    return {.depth = *async_depth_, .execution_id = *execution_id_, .trigger_id = *trigger_id_};
  }
  /// Node aborts where it finds ids that were pushed and not popped, as a termination or another thread leaves them.
  void rewind(InJs& /*js*/, const AsyncMark& mark) {
    *async_depth_ = mark.depth;
    *execution_id_ = mark.execution_id;
    *trigger_id_ = mark.trigger_id;
    // Enabling an async hook switches the checks on, and the pops that are still to come would fail them.
    *async_checks_ = 0;
  }

 private:
  v8::MicrotaskQueue* queue_ = nullptr;
  std::vector<std::unique_ptr<v8::MicrotaskQueue>> shelters_;
  // These point into typed arrays that Node shares between its C++ and its JavaScript.
  const std::uint8_t* tick_scheduled_ = nullptr;
  const std::uint8_t* rejection_pending_ = nullptr;
  std::uint32_t* async_depth_ = nullptr;
  std::uint32_t* async_checks_ = nullptr;
  double* execution_id_ = nullptr;
  double* trigger_id_ = nullptr;
};

}  // namespace koine::js
