#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "store/durability.h"
#include "store/sqlite/state_file.h"

namespace koine::stored {

/// What goes to the file in one of its transactions.
struct Group {
  /// As `put_commit` writes them.
  std::string commits;
  std::uint64_t last_commit = 0;
  std::vector<RecordEdit> records;
  Durability::Mark mark = 0;

  [[nodiscard]] bool empty() const { return commits.empty() && records.empty(); }
};

/// The writes on their way from any thread to the one that writes the file. Thread-safe; any lock may be held.
class WriteQueue {
 public:
  using Time = std::chrono::steady_clock::time_point;

  explicit WriteQueue(Durability& durability) : durability_(durability) {}

  /// Throws `Fault::unavailable` while writes are refused.
  void check_room() const;
  void add_commit(std::uint64_t number, std::string_view edits);
  void add_record(RecordEdit edit);
  /// Waits while very much is queued, unless writes are refused. Hold no lock.
  void pace();
  /// Refuses writes for good, and wakes the thread.
  void close();

  // For the thread that writes.
  /// Until there is something to take, which does not count while writes are refused, or it is closed.
  void wait(std::optional<Time> until);
  /// Moves all that is queued to the end of `group`. False once it is closed.
  bool take(Group& group);
  /// With no cause, writes are taken again.
  void refuse(std::optional<std::string> cause);

 private:
  Durability& durability_;
  mutable std::mutex mutex_;
  std::condition_variable filled_;
  std::condition_variable emptied_;
  Group queued_;
  std::optional<std::string> refusal_;
  bool closed_ = false;
};

}  // namespace koine::stored
