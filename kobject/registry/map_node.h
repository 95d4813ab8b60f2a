#pragma once

#include "kobject/registry/cell_table.h"
#include "kobject/registry/node.h"

namespace koine {

/// Keeps its keys, of any type, in the order of their insertion. Look-up, insertion and removal take constant time.
class MapNode final : public Node {
 public:
  explicit MapNode(std::shared_ptr<Tree> tree, std::size_t room = 0) : Node(std::move(tree), Kind::map) {
    cells_.reserve(room);
  }

  Value portion(std::int64_t start, std::int64_t count) override;
  bool edit_if(std::span<const KeyEdit> edits) override;
  /// Over the keys, as they stand at the call.
  Ref iterate() override;

  void fill_cell(const Value& key, Cell cell) override;
  [[nodiscard]] std::size_t length(const InTree&) const override { return cells_.size(); }
  [[nodiscard]] Value own_key(const InTree& lock, const Value& step, Access access) const override;
  [[nodiscard]] bool addressable(const InTree& lock, const Edit* edit) const override;
  void exchange(const InTree& lock, Edit& edit) override;
  Value key_of(const InTree&, const Node& child) override { return key_at(position_of(child)); }

 private:
  using Row = CellTable::Row;

  [[nodiscard]] std::optional<Position> position_at(const Value& key) const override;
  [[nodiscard]] Value key_at(Position position) const override {
    return cells_.key(static_cast<Row>(position)).value();
  }
  [[nodiscard]] const Cell* cell_at(Position position) const override {
    return &cells_.item(static_cast<Row>(position));
  }
  void each_cell(FunctionRef<void(Position, const Cell&)> visit) const override;
  Row insert(const Value& key, Cell cell, Row successor);
  void erase(Row row, Edit& edit);

  CellTable cells_;
  std::size_t unaddressable_keys_ = 0;
};

}  // namespace koine
