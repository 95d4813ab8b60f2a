#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "store/valkey/valkey.h"

namespace koine {

/// Random, and never used twice. Since each entry names the stamp before it, a stamp stands for a whole history.
using Stamp = std::uint64_t;

Stamp random_stamp();

/// The end of a history.
struct LogPosition {
  /// The stamp before its first entry, which tells one cluster from an earlier one of the same name.
  Stamp origin = 0;
  std::uint64_t number = 0;
  Stamp stamp = 0;
};

struct LogHead {
  LogPosition position;
  std::size_t snapshot_bytes;
  /// After a restart or a failover: the time that is left for a node which is ahead to put its writes back.
  std::chrono::milliseconds settling;
};

struct LogEntry {
  std::uint64_t number;
  Stamp before;
  Stamp stamp;
  std::string data;
};

struct LogSnapshot {
  LogPosition position;
  std::string data;
};

/// A cluster's log and snapshot in Valkey, as docs/cluster-state.md has them. Thread-safe. Methods that give no command
/// wait for Valkey, and throw its failure as `Fault::unavailable`.
class LogKeys {
 public:
  LogKeys(Valkey& valkey, const std::string& cluster, const std::string& node);

  /// Empty where Valkey has no such cluster. Throws `Fault::invalid` for a newer format.
  std::optional<LogHead> inspect();
  /// Its answer is for `position_in`.
  [[nodiscard]] Valkey::Command ask_position() const { return {"HMGET", head_, "origin", "number", "stamp"}; }
  static LogPosition position_in(const ValkeyReply& reply);

  /// Valkey refuses it if it has less than the writer has `seen`, or has had a later `sequence` from this process.
  [[nodiscard]] Valkey::Command append(const LogPosition& seen, std::uint64_t sequence, Stamp stamp, std::string data,
                                       bool sends_script) const;
  /// Its answer is for `entries_in`.
  [[nodiscard]] Valkey::Command read_after(std::uint64_t number, std::optional<std::chrono::milliseconds> wait) const;
  static std::vector<LogEntry> entries_in(ValkeyReply reply);

  /// Starts the log anew from a snapshot, unless its head is no longer at `expected`.
  bool seed(const LogSnapshot& snapshot, std::optional<Stamp> expected);
  /// Whether the log has grown by that much, and by the size of its snapshot, and no other node is making the next.
  bool claim_snapshot(std::size_t growth);
  /// Replaces the snapshot and drops the entries before `first_kept`, unless its history is no longer Valkey's.
  void publish(const LogSnapshot& snapshot, std::uint64_t first_kept);
  LogSnapshot fetch_snapshot(std::size_t about_bytes);

  /// Answers 1 where `holder` now has the job of that name, for `time`.
  [[nodiscard]] Valkey::Command claim_job(const std::string& name, const std::string& holder,
                                          std::chrono::milliseconds time) const;
  [[nodiscard]] Valkey::Command release_job(const std::string& name, const std::string& holder) const;

 private:
  struct Draft {
    std::string key;
    std::size_t parts;
  };

  Draft upload(const LogSnapshot& snapshot);

  Valkey& valkey_;
  const std::string prefix_;
  const std::string head_ = prefix_ + "head";
  const std::string log_ = prefix_ + "log";
  const std::string snapshot_ = prefix_ + "snapshot";
  const std::string settling_ = prefix_ + "settling";
  const std::string writer_;
  const std::string run_ = std::to_string(random_stamp());
  const std::string append_name_;
};

}  // namespace koine
