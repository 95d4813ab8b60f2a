#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "kobject/registry/transaction.h"
#include "store/replica/common_nodes.h"
#include "store/replica/recent_commits.h"

namespace koine {

/// Shows a tree's local slots while it lives. Hold the lock.
class ShowingLocal {
 public:
  explicit ShowingLocal(Tree& tree) : tree_(tree), before_(std::exchange(tree.hides_local, false)) {}
  ShowingLocal(const ShowingLocal&) = delete;
  ShowingLocal& operator=(const ShowingLocal&) = delete;
  ~ShowingLocal() { tree_.hides_local = before_; }

 private:
  Tree& tree_;
  bool before_;
};

/// The transaction of one entry of the log. Local slots are hidden meanwhile, so whoever makes the edits decides the
/// same on every replica. This fits each edit to what this replica has besides.
class CommonEdits final : public Transaction {
 public:
  enum class Source : std::uint8_t { this_replica, another, snapshot };

  struct Terms {
    std::uint64_t stamp;
    Source source;
    const CopyLimits& limits;
    /// A map that another replica replaces keeps this one's objects, as the writer's has its own.
    bool keeps_objects = false;
  };

  CommonEdits(Tree& tree, CommonNodes& nodes, RecentCommits& recent, const Terms& terms);
  ~CommonEdits() override;

  /// What goes from now on may come back, so nothing local is taken out of it.
  void expect_moves() { salvages_ = false; }
  /// Unheard by observers.
  void move_to_end(Node& map, const Value& key, Slot slot);
  std::vector<Telling> finish();

 private:
  void apply(Edit edit) override;
  void name(const Slot& slot);
  void record(const Edit& edit);
  void put_entry(Node& map, const Value& key, Slot slot);
  void clear_entry(Node& map, const Value& key);
  void exchange_entry(Node& map, const Value& key, std::optional<Slot> slot);
  /// The local entries of `old` that `fresh`, which may be null, is to have. Those further down it gives to its maps.
  std::vector<std::pair<Value, Slot>> salvage(const Node& old, Node* fresh);
  std::optional<Slot> remains_of(const Slot& old);
  [[nodiscard]] bool is_attached(const Node& node) const;

  Tree& tree_;
  CommonNodes& nodes_;
  RecentCommits& recent_;
  const Terms terms_;
  bool salvages_;
  std::uint64_t next_id_ = terms_.stamp;
  std::vector<std::shared_ptr<Node>> arrivals_;
  std::vector<CommonEdit> record_;
  /// It goes on counting where that is too much to be recorded.
  std::size_t changed_bytes_ = 0;
};

}  // namespace koine
