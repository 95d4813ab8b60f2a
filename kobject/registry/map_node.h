#pragma once

#include <unordered_map>

#include "kobject/registry/node.h"

namespace koine {

/// Keeps its keys, of any type, in the order of their insertion. Look-up, insertion and removal take constant time.
class MapNode final : public Node {
 public:
  explicit MapNode(std::shared_ptr<Tree> tree) : Node(std::move(tree), Kind::map) {}

  Value portion(std::int64_t start, std::int64_t count) override;
  bool edit_if(std::span<const KeyEdit> edits) override;
  /// Over the keys, as they stand at the call.
  Ref iterate() override;

  void fill(const Value& key, Slot slot) override;
  [[nodiscard]] std::size_t length(const InTree&) const override { return cells_.size(); }
  [[nodiscard]] Value own_key(const InTree& lock, const Value& step, Access access) const override;
  [[nodiscard]] const Slot* find(const InTree& lock, const Value& key) const override;
  void each(const InTree& lock, const Visitor& visit) const override;
  [[nodiscard]] bool addressable(const InTree& lock, const Edit* edit) const override;
  void exchange(const InTree& lock, Edit& edit) override;
  Value key_of(const InTree&, const Node& child) override { return position_of(child); }

 private:
  /// A member of a ring, which `ends_` closes.
  struct Cell {
    Slot slot{};
    const Value* key = nullptr;
    Cell* previous = nullptr;
    Cell* next = nullptr;
  };

  void insert(const Value& key, Slot slot, Cell& before);

  std::unordered_map<Value, Cell, ValueHash> cells_;
  Cell ends_{.previous = &ends_, .next = &ends_};
  std::size_t unaddressable_keys_ = 0;
};

}  // namespace koine
