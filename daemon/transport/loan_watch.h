#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "daemon/host/timers.h"

namespace koine {

/// What a borrower shows of itself, with no system call.
struct LoanState {
  /// Counts the times that it came back for input, and those of them that followed work.
  std::atomic<std::uint32_t> visits = 0;
  std::atomic<std::uint32_t> jobs = 0;
  std::atomic<bool> listening = false;
  std::atomic<bool> over = false;
  /// Ends the loan, from any thread.
  std::function<void()> reclaim;
};

/// Takes back the loans of threads that are busy with a long request, so that `cancel` is heard, and of clients
/// that have fallen silent. It ticks only while there are loans. Thread-safe.
class LoanWatch {
 public:
  explicit LoanWatch(Timers& timers) : timers_(timers) {}

  /// False where there are too many loans already: each one holds a thread.
  bool watch(std::shared_ptr<LoanState> state);

 private:
  struct Watched {
    std::shared_ptr<LoanState> state;
    std::uint32_t visits = -1;
    std::uint32_t jobs = 0;
    int idle_ticks = 0;
  };

  void tick();

  Timers& timers_;
  std::mutex mutex_;
  std::vector<Watched> loans_;
};

}  // namespace koine
