#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "store/records.h"
#include "store/sqlite/claim.h"
#include "store/sqlite/database.h"

namespace koine {
class Node;
}

namespace koine::stored {

enum class Sync : std::uint8_t { each_write, when_asked };

struct RecordEdit {
  std::string kind;
  std::string name;
  /// Encoded. Empty to erase.
  std::optional<std::string> data;
};

/// The tables of docs/state-format.md. For one thread at a time. Its methods throw the cause, and each one that writes
/// does all or nothing.
class StateFile {
 public:
  /// Makes one where the file is missing or empty. Any other is left as it is until a method writes.
  explicit StateFile(const std::filesystem::path& file);

  struct SnapshotEntry {
    std::uint64_t commit;
    std::size_t bytes;
  };
  /// Those that are complete, the oldest first. There is always one.
  std::vector<SnapshotEntry> snapshots();
  /// The size of the groups of commits that end after this one.
  std::size_t bytes_after(std::uint64_t commit);

  Records::ByKind read_records();
  /// Fills an empty registry, and gives its last commit. Before each group of commits, `announce` is told the commit
  /// that it has reached and the group's size.
  std::uint64_t replay(Node& root, const std::function<void(std::uint64_t, std::size_t)>& announce);

  /// From now on writes go by way of a write-ahead log, which is folded in when this is destroyed.
  void start_log(Sync sync);
  void append(std::uint64_t last_commit, std::string_view commits, std::span<const RecordEdit> records);
  /// The next part of a snapshot, which is not used until it has its last.
  void add_to_snapshot(std::uint64_t commit, std::string_view edits, bool is_last);
  void drop_snapshots_from(std::uint64_t commit);
  /// Drops all that the snapshot of this commit makes needless.
  void drop_before(std::uint64_t commit);
  /// Gives free pages back to the file system, where they are most of the file.
  void shrink();

  void sync() { database_.sync_log(); }
  /// Folds the write-ahead log in, and gives its room back.
  void empty_log() { database_.run("PRAGMA wal_checkpoint(TRUNCATE)"); }

 private:
  void create();
  /// The oldest. The others are only checked.
  std::string read_snapshot();
  /// Visits each group of commits, in order.
  void read_commits(const std::function<void(std::string_view)>& visit);
  void add_rows(const std::string& table, std::uint64_t commit, std::string_view data, bool is_last);
  void read_rows(const std::string& table, const std::function<void(std::string_view, bool is_last)>& visit);

  Claim claim_;
  Database database_;
};

}  // namespace koine::stored
