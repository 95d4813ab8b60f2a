#pragma once

#include <optional>
#include <string>
#include <vector>

#include "store/replica/common_edits.h"
#include "store/replica/wire.h"

namespace koine {

/// A registry that follows a log. Replicas that apply the same entries have the same common data, down to the order
/// of keys, whatever each has of its own. It knows nothing of where the log is. Thread-safe.
class Replica {
 public:
  using Tellings = std::vector<Transaction::Telling>;

  /// The tree must be empty. `transient` must outlive this.
  Replica(Node& root, const Transient& transient, std::size_t history_bytes);

  /// How a write goes on. It has one of the first three.
  struct Plan {
    /// It was local, and is made.
    std::optional<Written> done{};
    /// It needs this write first, and is then planned anew.
    std::optional<Write> first{};
    /// For the log.
    std::string encoded{};
    /// The ids of the lists and maps that it is likely to edit.
    std::vector<std::uint64_t> touched{};
  };
  /// On the writer's thread, where it may run observers. Throws what is refused without asking the log.
  Plan plan(Write& write);

  struct Applied {
    /// Neither is set where its list or map has left the tree.
    std::optional<Written> written{};
    std::optional<Error> refusal{};
    Tellings tellings{};
  };
  // These take the entries of the log, one at a time.
  /// The very write that was planned, which has the local parts too.
  Applied apply_own(const Write& write, std::uint64_t stamp);
  Applied apply(stored::Decoder& entry, std::uint64_t stamp);
  void save(std::string& out);
  /// Makes the least edits that lead to what `save` wrote, so lists and maps that are still there stay themselves.
  Tellings load(stored::Decoder& snapshot);

  /// Empty for a node that is not common.
  [[nodiscard]] std::optional<std::uint64_t> id_of(const Node& node) const;
  /// As `RecentCommits::between`.
  std::optional<std::vector<Revision>> changes(const Path& path, std::uint64_t since, std::uint64_t last) {
    return recent_.between(root_, path, since, last);
  }

 private:
  Applied apply(const Write& write, CommonEdits& edits);
  void rehearse(const Write& write);

  Node& root_;
  Tree& tree_;
  CommonNodes nodes_;
  RecentCommits recent_;
};

}  // namespace koine
