#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "kobject/function_ref.h"
#include "kobject/path.h"
#include "kobject/registry/cell.h"
#include "kobject/registry/tree.h"

namespace koine {

class WatchTrie;

/// One step of a transaction. Exchanging it with its node applies it, and exchanging it again takes it back.
struct Edit {
  std::shared_ptr<Node> node;
  /// A map's key, or the index where the edit of a list starts.
  Value key;
  /// How many slots at `key` are to come out.
  std::size_t count = 0;
  /// What is to go in.
  std::vector<Slot> spare{};
  /// The key that followed one which was removed, so that taking the edit back restores the order.
  std::optional<Value> successor{};
};

/// A list or map of the registry. One that was cut out of the tree goes on working by itself.
/// The methods of KObject take the tree's lock.
///
/// A small one that only its parent refers to is folded into its parent's Cell, and gets a new node when one is next
/// needed. Nobody can tell, since nobody held the old one. A cluster knows nodes by their ids, so there they stay.
class Node : public KObject {
 public:
  using Visitor = FunctionRef<void(const Value& key, const Slot& slot)>;

  /// An empty list or map, with room for so many items.
  static std::shared_ptr<Node> make(const std::shared_ptr<Tree>& tree, Kind kind, std::size_t room);
  ~Node() override;

  std::optional<Value> get(const Value& key, Access access, Pass pass) override;
  void set(const Value& key, const Value& value, Access access) override;
  bool has(const Value& key, Access access) override;
  bool remove(const Value& key, Access access) override;
  std::vector<Value> keys() override;
  std::size_t size() override;
  Value contents() override;
  std::shared_ptr<void> take_precedence(std::chrono::nanoseconds longest) override;
  Value pass(Pass mode) override;
  std::optional<Value> operate(const Operation& operation) override;
  std::string display() override;

  /// Replaces a little plain data under this node with a scalar, with no Transaction, where nothing would hear of it or
  /// refuse it. Otherwise it does nothing, and gives false.
  bool overwrite_unheard(std::span<const Value> path, const Value& value);
  /// The same, for one who holds the root's lock as for editing. `value` may be any that suits `Cell::of_data`.
  bool overwrite_unheard(const InTree& lock, std::span<const Value> path, const Value& value);
  /// Tells observers that `key` changed, where what it holds was edited in place.
  void touch(const Value& key);

  [[nodiscard]] const std::shared_ptr<Tree>& tree() const { return tree_; }
  [[nodiscard]] InTree lock() const { return InTree(tree_->mutex); }
  [[nodiscard]] std::shared_ptr<Node> share() { return std::static_pointer_cast<Node>(shared_from_this()); }
  [[nodiscard]] Slot as_slot() { return {.value = shared_from_this(), .node = this}; }

  /// Hold the tree's lock, unless no other thread can see this node yet.
  [[nodiscard]] const Weight& weight() const { return weight_; }
  /// Whether it is a registry's root, and not merely without a parent.
  [[nodiscard]] bool is_root() const { return is_root_; }
  void become_root() {
    is_root_ = true;
    reweigh({});
  }
  /// What the replicas of a cluster know it by. Guarded as its weight is.
  [[nodiscard]] std::uint64_t id() const { return id_; }
  void set_id(std::uint64_t id) { id_ = id; }

  /// Adds to a node that no other thread can see yet. A list ignores the key.
  void fill(const Value& key, Slot slot);
  virtual void fill_cell(const Value& key, Cell cell) = 0;
  /// For TreeMutex: folds it if it can, and then likewise those above it. False where it is in use, so worth another
  /// try.
  static bool try_folding(std::shared_ptr<Node> node);

  [[nodiscard]] virtual std::size_t length(const InTree& lock) const = 0;
  /// The key or index that `step` means here, whether or not anything stands at it.
  [[nodiscard]] virtual Value own_key(const InTree& lock, const Value& step, Access access) const = 0;
  /// Whether something stands at this very key or index.
  [[nodiscard]] bool holds(const InTree& lock, const Value& key) const;
  /// Null where nothing does. The slot lasts until the lock is let go or its key is edited.
  [[nodiscard]] const Slot* find(const InTree& lock, const Value& key) const;
  [[nodiscard]] const Slot* follow(const InTree& lock, const Value& step, Access access = Access::either) const;
  /// A copy of what stands at this very key or index, if that is packed. It unfolds nothing.
  [[nodiscard]] std::optional<Value> unpack_at(const InTree& lock, const Value& key) const;
  void each(const InTree& lock, Visitor visit) const;
  /// As `each`, but it unfolds nothing: a folded list or map comes as plain data, with no node.
  void skim(const InTree& lock, Visitor visit) const;
  [[nodiscard]] std::vector<Value> keys(const InTree& lock) const;
  /// Whether JSON Patch can point inside this node once `edit`, if any, is applied, and also before.
  [[nodiscard]] virtual bool addressable(const InTree& lock, const Edit* edit) const = 0;
  virtual void exchange(const InTree& lock, Edit& edit) = 0;

  /// Plain data at all depths.
  Value copy(const InTree& lock, Reader& reader) const;

  [[nodiscard]] std::shared_ptr<Node> parent(const InTree&) const { return parent_.lock(); }
  /// Expects that `child` has this node as its parent.
  virtual Value key_of(const InTree& lock, const Node& child) = 0;
  /// How many lists and maps stand above this one.
  [[nodiscard]] std::size_t depth(const InTree& lock) const;

  /// The watches whose paths start here, or null.
  std::unique_ptr<WatchTrie>& watches(const InTree&) { return watches_; }

 protected:
  /// Where an item is kept, in a list's or a map's own terms.
  using Position = std::int64_t;

  Node(std::shared_ptr<Tree> tree, Kind kind);

  /// A live list, such as a tuple, is a key by its contents. Enters engines.
  static const Value& as_key(const Value& key, Value& storage);
  [[nodiscard]] virtual std::optional<Position> position_at(const Value& key) const = 0;
  [[nodiscard]] virtual Value key_at(Position position) const = 0;
  /// Null for a position that is out of date.
  [[nodiscard]] virtual const Cell* cell_at(Position position) const = 0;
  /// In order, hidden ones included.
  virtual void each_cell(FunctionRef<void(Position, const Cell&)> visit) const = 0;
  /// Unfolds what stands there.
  [[nodiscard]] Value live_at(const InTree& lock, Position position, Reader& reader) const;
  [[nodiscard]] Slot slot_at(const InTree& lock, Position position) const;

  void adopt(const Cell& child, Position position);
  /// The same for a child that an edit brings, which is folded later.
  void welcome(const InTree& lock, const Cell& child, Position position);
  /// Takes a child's cell out of this node.
  [[nodiscard]] Slot disown(Cell& child) const;
  static Position position_of(const Node& child) { return child.position_; }
  /// Adds to the weight of this node and of all above it.
  void reweigh(const Weight& change);

 private:
  [[nodiscard]] bool is_hidden(const Cell& cell) const;
  /// Unfolds the cell at that position, and gives its slot. Null for a packed scalar.
  const Slot* open(const InTree& lock, const Cell& cell, Position position) const;
  /// As `each_cell`, but a hidden item is left out of a map and is null in a list.
  void each_shown(FunctionRef<void(Position, const Cell&)> visit) const;
  /// One level of plain data, with each item as `read` gives it.
  Value to_value(const InTree& lock, FunctionRef<Value(Position, const Cell&)> read) const;
  [[nodiscard]] bool may_fold() const;
  /// Empty where it is too large, or has a part that is not packed.
  [[nodiscard]] std::optional<Cell> folded() const;

  std::shared_ptr<Tree> tree_;
  std::weak_ptr<Node> parent_;
  /// The parent's own note of where this node stands.
  Position position_ = 0;
  std::unique_ptr<WatchTrie> watches_;
  Weight weight_{.values = 1, .containers = 1};
  std::uint64_t id_ = 0;
  bool is_root_ = false;
  /// It stands in one of the lines of TreeMutex.
  bool awaits_folding_ = false;
};

/// How far a path leads through the tree.
struct Reach {
  /// What stands at the path, or the script's object into which it goes on. Empty where nothing does.
  std::optional<Slot> slot{};
  /// The steps that are left inside that object.
  Path rest{};
  /// The whole path, in the nodes' own keys as far as it was followed.
  Path keys{};
};

Reach reach(const InTree& lock, Node& from, std::span<const Value> path);

}  // namespace koine
