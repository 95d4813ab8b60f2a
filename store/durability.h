#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>
#include <vector>

#include "kobject/error.h"

namespace koine {

/// How far a store has come with the writes that were made, for whoever is about to tell a client something.
/// Thread-safe. It never waits, and any lock may be held.
class Durability {
 public:
  /// Stands for all the writes up to a moment.
  using Mark = std::uint64_t;

  [[nodiscard]] Mark mark() const { return made_; }
  [[nodiscard]] bool has_stored(Mark mark) const { return stored_ >= mark; }
  [[nodiscard]] bool has_stored_all() const { return has_stored(mark()); }
  /// While writes cannot be stored: the error for a reply that needs them.
  [[nodiscard]] std::optional<Error> failure() const;

  /// Runs `action` once, on the store's thread, after its next success or failure. It must not wait.
  void at_next_news(std::function<void()> action);

  // For the store, which holds no lock when it calls `note_stored` and `note_failure`.
  Mark note_write() { return ++made_; }
  void note_stored(Mark mark);
  void note_failure(const std::string& cause);
  /// For a store whose writers do their own waiting, so that no reply does. No cause ends the failure.
  void note_outage(const std::string& cause);

 private:
  void tell(std::unique_lock<std::mutex> lock);

  std::atomic<Mark> made_ = 0;
  std::atomic<Mark> stored_ = 0;
  mutable std::mutex mutex_;
  std::optional<Error> failure_;
  std::vector<std::function<void()>> waiting_;
};

}  // namespace koine
