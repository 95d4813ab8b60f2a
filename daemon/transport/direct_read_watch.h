#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "host/threads/timers.h"

namespace koine {

/// What a direct reader shows of itself, with no system call.
struct DirectReadState {
  /// Counts the times that it came back for input, and those of them that followed work.
  std::atomic<std::uint32_t> visits = 0;
  std::atomic<std::uint32_t> jobs = 0;
  std::atomic<bool> listening = false;
  std::atomic<bool> over = false;
  /// From any thread.
  std::function<void()> end;
};

/// Ends the direct reads of threads that are busy with a long request, so that `cancel` is heard, and of clients
/// that have fallen silent. It ticks only while there are any. Thread-safe.
class DirectReadWatch {
 public:
  explicit DirectReadWatch(Timers& timers) : timers_(timers) {}

  /// False where there are too many already: each one holds a thread.
  bool watch(std::shared_ptr<DirectReadState> state);
  [[nodiscard]] std::size_t size();

 private:
  struct Watched {
    std::shared_ptr<DirectReadState> state;
    std::uint32_t visits = -1;
    std::uint32_t jobs = 0;
    int idle_ticks = 0;
  };

  void tick();

  Timers& timers_;
  std::mutex mutex_;
  std::vector<Watched> direct_reads_;
};

}  // namespace koine
