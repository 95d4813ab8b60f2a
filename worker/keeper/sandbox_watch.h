#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <span>
#include <unordered_map>
#include <unordered_set>

#include "kobject/activity.h"
#include "worker/control/wishes.h"
#include "worker/keeper/descendants.h"
#include "worker/keeper/keeper.h"
#include "worker/keeper/shared_memory.h"

namespace koine {

/// What a keeper does besides for a sandbox, whose code may try to escape the count. It traces every thread there, so
/// none starts or ends unheard.
class SandboxWatch {
 public:
  SandboxWatch(int worker, Attendants attendants, Descendants& descendants)
      : worker_(worker), attendants_(attendants), descendants_(descendants) {}

  /// Before any script runs. The worker's `own_threads` count as one process. Throws Error.
  void set_limits(const ProcessLimits& limits, int own_threads);
  /// As `waitpid` for any child, with no wait. It lets a thread that has stopped go on.
  int take_news(int& status);
  void kill_all();

  /// The descendants but for the attendants.
  std::vector<Descendant> list_guests();
  /// Of all that ever ran there, whether or not a parent waited for it.
  [[nodiscard]] std::chrono::nanoseconds processor_time() const;
  /// With their share of the template's. Unlike their private pages, it has those that two forks hold.
  [[nodiscard]] static std::int64_t anonymous_bytes(std::span<const Descendant> guests);
  std::int64_t shared_bytes(std::span<const Descendant> guests) { return shared_.bytes(guests); }

 private:
  void hear_stop(int thread, int status);
  void judge_new_task(int thread);
  bool has_room();

  const int worker_;
  Attendants attendants_;
  Descendants& descendants_;
  SharedMemory shared_;
  std::unordered_set<int> threads_{worker_};
  std::chrono::nanoseconds time_of_ended_{};
  std::optional<std::int64_t> most_tasks_;
  /// How many may start before they have to be counted again.
  std::int64_t room_ = 0;
  /// The threads that were let through, and whose children may not be listed yet.
  std::unordered_set<int> forking_;
  struct Refusals {
    Clock::time_point first;
    Clock::time_point last;
  };
  std::unordered_map<int, Refusals> refused_;
  /// The threads that are making a shared mapping, with its size.
  std::unordered_map<int, std::uint64_t> mapping_;
};

}  // namespace koine
