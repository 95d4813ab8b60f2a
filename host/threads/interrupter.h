#pragma once

#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <vector>

#include "kobject/engine.h"

namespace koine {

/// Turns `Activity::stop` into interrupts, and repeats them until nothing runs for a stopped Activity.
/// Each engine has a thread here, so one that is stuck delays no other. Never destroyed.
class Interrupter {
 public:
  void start(const std::vector<Engine*>& engines);

 private:
  /// With no engine, it only wakes waits.
  [[noreturn]] void serve(Engine* engine);

  std::mutex mutex_;
  std::condition_variable alerted_;
  std::uint64_t alerts_ = 0;
};

}  // namespace koine
