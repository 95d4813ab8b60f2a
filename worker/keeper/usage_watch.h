#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "kobject/activity.h"
#include "worker/control/wishes.h"
#include "worker/keeper/descendants.h"

namespace koine {

class SandboxWatch;

/// Measures the memory and processor time of a worker with its descendants. No limit of the kernel's would do: those
/// count one process each, and address space that V8 reserves and never uses.
class UsageWatch {
 public:
  /// The memory that the worker has now, which is the template's, does not count.
  UsageWatch(const ProcessLimits& limits, int worker, Descendants& descendants, SandboxWatch* sandbox);

  [[nodiscard]] Clock::time_point due() const { return due_; }
  /// Gives "memory" or "cpu" where that limit is passed.
  std::optional<std::string> look();

 private:
  std::optional<std::string> measure();
  [[nodiscard]] std::int64_t memory_bytes() const;
  [[nodiscard]] std::int64_t bytes_backed_by_no_file(int pid) const;
  [[nodiscard]] std::int64_t cpu_seconds() const;
  bool has_any_run();

  const ProcessLimits limits_;
  const int worker_;
  /// Null outside one.
  SandboxWatch* const sandbox_;
  const std::int64_t inherited_bytes_;
  Descendants& descendants_;
  std::vector<Descendant> family_;
  std::chrono::nanoseconds run_time_{-1};
  Clock::time_point due_;
};

}  // namespace koine
