#pragma once

#include <atomic>
#include <list>
#include <string>

#include "kobject/activity.h"

namespace koine {

class Engine;
struct Services;

/// Tells an engine that is stuck for good from one that is busy. On the loop's thread, and never destroyed.
class Health {
 public:
  explicit Health(Services& services);

  /// What is wrong, or an empty string. It never waits: it judges by the probes that earlier calls sent.
  std::string complaint();
  /// Of that, what a restart could mend. Valkey's absence is no such thing.
  std::string stuck_engines();

 private:
  struct Probe {
    Engine* engine;
    Clock::time_point sent{};
    std::atomic<bool> away = false;
  };

  [[nodiscard]] bool is_stuck(const Probe& probe) const;

  Services& services_;
  std::list<Probe> probes_;
};

}  // namespace koine
