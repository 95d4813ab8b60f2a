#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <unordered_set>

#include "kobject/thread.h"

namespace koine {

class Threads;

/// Calls scripts' observers and listeners in the order of the log, one lane for each workspace, so that a slow one
/// holds up neither the log nor another workspace. Thread-safe, and never destroyed.
class Lanes {
 public:
  struct Turn {
    const void* lane;
    std::function<void()> call;
    /// The thread that is to make the call, or null for one in the background.
    LogicalThread writer;
  };
  using TurnRef = std::shared_ptr<Turn>;

  explicit Lanes(Threads& threads) : threads_(threads) {}

  /// Never waits. A turn with a writer needs that thread's `take` or `leave`.
  TurnRef add(Turn turn);
  /// Makes the call on this thread once the earlier ones are over, or leaves it where that could take long.
  void take(const TurnRef& turn);
  /// To the background. It does nothing after `take`.
  void leave(const TurnRef& turn);

 private:
  using Lock = std::unique_lock<std::mutex>;

  struct Lane {
    std::deque<TurnRef> turns;
    /// The thread that is inside one of its calls.
    LogicalThread runner = nullptr;
    bool has_worker = false;
    bool has_dropped = false;
  };

  [[nodiscard]] bool is_due(const Lock& lock, const TurnRef& turn) const;
  void run(Lock& lock, const TurnRef& turn);
  void go_on(const Lock& lock, const void* key);
  void work(const void* key);

  Threads& threads_;
  std::mutex mutex_;
  std::condition_variable moved_;
  std::unordered_map<const void*, Lane> lanes_;
  std::unordered_multiset<LogicalThread> runners_;
};

}  // namespace koine
