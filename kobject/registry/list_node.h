#pragma once

#include "kobject/registry/cell_ring.h"
#include "kobject/registry/node.h"
#include "kobject/revision.h"

namespace koine {

struct Written;

/// An edit at either end takes constant time, so a list can serve as a queue.
class ListNode final : public Node, public DistantList {
 public:
  explicit ListNode(std::shared_ptr<Tree> tree, std::size_t room = 0) : Node(std::move(tree), Kind::list) {
    items_.reserve(room);
  }

  std::vector<Value> splice(std::int64_t start, std::int64_t count, std::span<const Value> items) override;
  std::size_t insert(std::int64_t start, std::span<const Value> items) override;
  Value portion(std::int64_t start, std::int64_t count) override;
  bool splice_if(const ListEdit& edit) override;
  Ref iterate() override;

  void fill_cell(const Value& key, Cell cell) override;
  [[nodiscard]] std::size_t length(const InTree&) const override { return items_.size(); }
  [[nodiscard]] Value own_key(const InTree& lock, const Value& step, Access access) const override;
  [[nodiscard]] bool addressable(const InTree&, const Edit*) const override { return true; }
  void exchange(const InTree& lock, Edit& edit) override;
  Value key_of(const InTree& lock, const Node& child) override;

 private:
  [[nodiscard]] std::optional<Position> position_at(const Value& key) const override;
  [[nodiscard]] Value key_at(Position position) const override { return position - origin_; }
  [[nodiscard]] const Cell* cell_at(Position position) const override;
  void each_cell(FunctionRef<void(Position, const Cell&)> visit) const override;
  Written replace(std::int64_t start, std::int64_t count, std::span<const Value> items);
  /// Enters engines.
  std::vector<Slot> make_slots(std::span<const Value> items);
  [[nodiscard]] Position position(std::size_t index) const { return origin_ + static_cast<std::int64_t>(index); }

  CellRing items_;
  /// The position of the first item. An edit at the front moves this; one in the middle leaves stale
  /// positions, which `key_of` mends when an observer needs one.
  Position origin_ = 0;
};

}  // namespace koine
