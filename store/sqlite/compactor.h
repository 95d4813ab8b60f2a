#pragma once

#include <chrono>
#include <deque>
#include <optional>

#include "store/edits.h"
#include "store/sqlite/state_file.h"

namespace koine::stored {

/// Keeps a state file in proportion to its registry. Once more than half of it is outdated, it writes a snapshot,
/// a part at a time so that commits get through, and drops what came before. On the thread that writes the file.
class Compactor {
 public:
  Compactor(StateFile& file, Node& root, const Transient& transient);

  /// The size of a group of commits that the file has taken.
  void note_appended(std::uint64_t last_commit, std::size_t bytes);
  /// Does a little of what is due, keeping that many bytes of the latest commits. Whether more is due at once.
  /// A failure is logged, and the work is begun anew later.
  bool step(std::size_t history_bytes);
  /// For a full disk: drops the history, and any snapshot that is not complete.
  void make_room();

 private:
  struct Base {
    std::uint64_t commit;
    std::size_t bytes;
    /// What `appended_` was at that commit.
    std::size_t position;
  };

  [[nodiscard]] bool is_due() const;
  void write_part();
  void drop_outdated(std::size_t history_bytes);

  StateFile& file_;
  Node& root_;
  const Transient& transient_;
  /// The complete snapshots, the oldest first.
  std::deque<Base> bases_;
  std::size_t appended_ = 0;
  std::uint64_t last_commit_ = 0;

  struct Unfinished {
    Snapshot snapshot;
    std::size_t position;
    std::size_t written = 0;
  };
  std::optional<Unfinished> unfinished_;
  std::chrono::steady_clock::time_point next_try_;
};

}  // namespace koine::stored
