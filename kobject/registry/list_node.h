#pragma once

#include <deque>

#include "kobject/registry/node.h"
#include "kobject/revision.h"

namespace koine {

struct Written;

/// An edit at either end takes constant time, so a list can serve as a queue.
class ListNode final : public Node, public DistantList {
 public:
  explicit ListNode(std::shared_ptr<Tree> tree) : Node(std::move(tree), Kind::list) {}

  std::vector<Value> splice(std::int64_t start, std::int64_t count, std::span<const Value> items) override;
  std::size_t insert(std::int64_t start, std::span<const Value> items) override;
  Value portion(std::int64_t start, std::int64_t count) override;
  bool splice_if(const ListEdit& edit) override;
  Ref iterate() override;

  void fill(const Value& key, Slot slot) override;
  [[nodiscard]] std::size_t length(const InTree&) const override { return items_.size(); }
  [[nodiscard]] Value own_key(const InTree& lock, const Value& step, Access access) const override;
  [[nodiscard]] const Slot* find(const InTree& lock, const Value& key) const override;
  void each(const InTree& lock, const Visitor& visit) const override;
  [[nodiscard]] bool addressable(const InTree&, const Edit*) const override { return true; }
  void exchange(const InTree& lock, Edit& edit) override;
  Value key_of(const InTree& lock, const Node& child) override;

 private:
  Written replace(std::int64_t start, std::int64_t count, std::span<const Value> items);
  [[nodiscard]] const Slot& shown(const Slot& item) const;
  /// Enters engines.
  std::vector<Slot> make_slots(std::span<const Value> items);
  [[nodiscard]] Value position(std::size_t index) const { return origin_ + static_cast<std::int64_t>(index); }

  std::deque<Slot> items_;
  /// The position of the first item. An edit at the front moves this; one in the middle leaves stale
  /// positions, which `key_of` mends when an observer needs one.
  std::int64_t origin_ = 0;
};

}  // namespace koine
