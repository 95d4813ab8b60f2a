#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "kobject/path.h"
#include "kobject/registry/slot.h"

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
class Node : public KObject {
 public:
  using Visitor = std::function<void(const Value& key, const Slot& slot)>;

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
  void become_root() { is_root_ = true; }
  /// What the replicas of a cluster know it by. Guarded as its weight is.
  [[nodiscard]] std::uint64_t id() const { return id_; }
  void set_id(std::uint64_t id) { id_ = id; }

  /// Adds to a node that no other thread can see yet. A list ignores the key.
  virtual void fill(const Value& key, Slot slot) = 0;

  [[nodiscard]] virtual std::size_t length(const InTree& lock) const = 0;
  /// The key or index that `step` means here, whether or not anything stands at it.
  [[nodiscard]] virtual Value own_key(const InTree& lock, const Value& step, Access access) const = 0;
  /// Null where nothing stands at this very key or index.
  [[nodiscard]] virtual const Slot* find(const InTree& lock, const Value& key) const = 0;
  [[nodiscard]] const Slot* follow(const InTree& lock, const Value& step, Access access = Access::either) const;
  virtual void each(const InTree& lock, const Visitor& visit) const = 0;
  /// Whether JSON Patch can point inside this node once `edit`, if any, is applied, and also before.
  [[nodiscard]] virtual bool addressable(const InTree& lock, const Edit* edit) const = 0;
  virtual void exchange(const InTree& lock, Edit& edit) = 0;

  /// One level of plain data, with each item as `read` gives it.
  Value to_value(const InTree& lock, const std::function<Value(const Slot&)>& read) const;

  [[nodiscard]] std::shared_ptr<Node> parent(const InTree&) const { return parent_.lock(); }
  /// Expects that `child` has this node as its parent.
  virtual Value key_of(const InTree& lock, const Node& child) = 0;
  /// How many lists and maps stand above this one.
  [[nodiscard]] std::size_t depth(const InTree& lock) const;

  /// The watches whose paths start here, or null.
  std::unique_ptr<WatchTrie>& watches(const InTree&) { return watches_; }

 protected:
  Node(std::shared_ptr<Tree> tree, Kind kind);

  /// A live list, such as a tuple, is a key by its contents. Enters engines.
  static const Value& as_key(const Value& key, Value& storage);
  [[nodiscard]] bool is_hidden(const Slot& slot) const { return tree_->hides_local && slot.is_local(); }
  void adopt(const Slot& child, const Value& position);
  static void disown(const Slot& child);
  static const Value& position_of(const Node& child) { return child.position_; }
  /// Adds to the weight of this node and of all above it.
  void reweigh(const Weight& change);

 private:
  std::shared_ptr<Tree> tree_;
  std::weak_ptr<Node> parent_;
  /// The parent's own note of where this node stands.
  Value position_;
  std::unique_ptr<WatchTrie> watches_;
  Weight weight_{.values = 1, .containers = 1};
  std::uint64_t id_ = 0;
  bool is_root_ = false;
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
