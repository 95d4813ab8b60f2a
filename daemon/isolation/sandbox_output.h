#pragma once

#include <atomic>
#include <cstddef>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "kobject/activity.h"

namespace koine {

/// How much a sandbox may print, and how much of that and of its doings the log takes. Thread-safe, and it never waits.
class SandboxOutput {
 public:
  /// It may print `most_bytes` for one request.
  explicit SandboxOutput(std::size_t most_bytes);

  void begin_request() { printing_.fill(); }
  /// False where that was too much.
  [[nodiscard]] bool count_printed(std::size_t bytes) { return printing_.take(bytes); }
  /// What is to be logged of it, if anything.
  std::optional<std::string> for_log(std::string_view text);

 private:
  /// So many bytes at once, which come back slowly. Each piece of text costs more than its length.
  class Allowance {
   public:
    Allowance(std::size_t most_bytes, std::size_t bytes_a_second);
    bool take(std::size_t bytes);
    void fill();

   private:
    const double most_;
    const double rate_;
    std::mutex mutex_;
    double left_ = most_;
    Clock::time_point counted_at_ = Clock::now();
  };

  Allowance printing_;
  Allowance logging_;
  /// Until then, nothing more is said of dropped lines.
  std::atomic<Clock::time_point> quiet_until_{};
};

/// Holds all that is logged under an Activity of a sandbox to its SandboxOutput. Call it once the log is started.
void limit_logging_of_sandboxes();

}  // namespace koine
