#include "kobject/registry/list_node.h"

#include <algorithm>
#include <unordered_map>

#include "kobject/iterator.h"
#include "kobject/registry/sequencer.h"
#include "kobject/registry/transaction.h"

namespace koine {

std::vector<Slot> ListNode::make_slots(std::span<const Value> items) {
  std::vector<Slot> slots;
  slots.reserve(items.size());
  if (items.size() == 1) {
    slots.push_back(make_slot(tree(), items.front()));
  } else if (!items.empty()) {
    // As one list, so that the limit on shared parts covers them all.
    const Slot all = make_slot(tree(), Value::list({items.begin(), items.end()}));
    CellRing& cells = static_cast<ListNode&>(*all.node).items_;
    for (std::size_t index = 0; index < cells.size(); ++index) slots.push_back(disown(cells[index]));
  }
  return slots;
}

Written ListNode::replace(std::int64_t start, std::int64_t count, std::span<const Value> items) {
  std::vector<Slot> slots = make_slots(items);
  if (tree()->sequencer != nullptr) {
    return tree()->sequencer->write(
        {.verb = Write::Verb::splice, .node = share(), .start = start, .count = count, .slots = std::move(slots)});
  }
  Written written;
  transact(*tree(), [&](Transaction& edits) {
    const auto [first, length] = clamp_range(start, count, items_.size());
    written.taken.clear();
    for (std::size_t index = first; index < first + length; ++index) {
      written.taken.push_back(slot_at(edits.lock(), position(index)));
    }
    edits.splice(*this, static_cast<std::int64_t>(first), length, slots);
    written.length = items_.size();
  });
  return written;
}

std::vector<Value> ListNode::splice(std::int64_t start, std::int64_t count, std::span<const Value> items) {
  Reader reader;
  std::vector<Value> taken;
  for (const Slot& slot : replace(start, count, items).taken) taken.push_back(reader.live(slot));
  return taken;
}

std::size_t ListNode::insert(std::int64_t start, std::span<const Value> items) {
  return replace(start, 0, items).length;
}

Value ListNode::portion(std::int64_t start, std::int64_t count) {
  Reader reader;
  std::vector<Value> items;
  const InTree held = lock();
  const auto [first, length] = clamp_range(start, count, items_.size());
  for (std::size_t index = first; index < first + length; ++index) {
    items.push_back(live_at(held, position(index), reader));
  }
  return Value::list(std::move(items));
}

bool ListNode::splice_if(const ListEdit& edit) {
  // What only moves is not copied, so that others' references to it, and their edits of it, stay good.
  std::unordered_multimap<const KObject*, std::size_t> leaving;
  for (std::size_t index = edit.start; index < edit.start + edit.count; ++index) {
    if (edit.expected[index].is(Value::Type::object)) leaving.emplace(edit.expected[index].as_object().get(), index);
  }
  std::vector<Value> fresh(edit.items.begin(), edit.items.end());
  std::vector<std::pair<std::size_t, std::size_t>> moves;
  for (std::size_t index = 0; index < fresh.size(); ++index) {
    if (!fresh[index].is(Value::Type::object)) continue;
    if (const auto moved = leaving.extract(fresh[index].as_object().get())) {
      moves.emplace_back(index, moved.mapped());
      fresh[index] = {};
    }
  }
  std::vector<Slot> slots = make_slots(fresh);
  const auto is_as_expected = [&](const InTree&) {
    if (!edit.fits(items_.size())) return false;
    for (std::size_t index = 0; index < edit.expected.size(); ++index) {
      if (!items_[index].equals(edit.expected[index])) return false;
    }
    return true;
  };
  if (tree()->sequencer != nullptr) {
    Write write{.verb = Write::Verb::splice,
                .node = share(),
                .start = static_cast<std::int64_t>(edit.start),
                .count = static_cast<std::int64_t>(edit.count),
                .slots = std::move(slots),
                .moves = std::move(moves),
                .condition = is_as_expected,
                .checked = edit.expected.size(),
                .allows_appends = edit.allows_appends};
    return tree()->sequencer->write(std::move(write)).happened;
  }

  bool holds = false;
  transact(*tree(), [&](Transaction& edits) {
    holds = is_as_expected(edits.lock());
    if (!holds) return;
    for (const auto& [to, from] : moves) slots[to] = slot_at(edits.lock(), position(from));
    edits.splice(*this, static_cast<std::int64_t>(edit.start), edit.count, slots);
  });
  return holds;
}

Ref ListNode::iterate() { return iterate_items(shared_from_this()); }

void ListNode::fill_cell(const Value&, Cell cell) {
  const std::size_t index = items_.size();
  items_.open_gap(index, 1);
  adopt(cell, position(index));
  reweigh(cell.weight());
  items_[index] = std::move(cell);
}

Value ListNode::own_key(const InTree&, const Value& step, Access access) const {
  if (access == Access::either) {
    if (const auto index = index_in(step)) return *index;
  } else if (step.is(Value::Type::integer) && step.as_integer() < 0 && step.as_integer() >= -std::ssize(items_)) {
    return step.as_integer() + std::ssize(items_);
  }
  return step;
}

std::optional<Node::Position> ListNode::position_at(const Value& key) const {
  if (!key.is(Value::Type::integer) || key.as_integer() < 0 || key.as_integer() >= std::ssize(items_)) return {};
  return origin_ + key.as_integer();
}

const Cell* ListNode::cell_at(Position position) const {
  const std::int64_t index = position - origin_;
  return index >= 0 && index < std::ssize(items_) ? &items_[static_cast<std::size_t>(index)] : nullptr;
}

void ListNode::each_cell(FunctionRef<void(Position, const Cell&)> visit) const {
  for (std::size_t index = 0; index < items_.size(); ++index) visit(position(index), items_[index]);
}

void ListNode::exchange(const InTree& lock, Edit& edit) {
  const auto start = static_cast<std::size_t>(edit.key.as_integer());
  const std::size_t leaving = edit.count;
  const std::size_t incoming = edit.spare.size();
  const std::size_t common = std::min(leaving, incoming);
  edit.spare.resize(std::max(leaving, incoming));
  items_.open_gap(start + common, incoming - common);
  if (start == 0) origin_ += static_cast<std::int64_t>(leaving) - static_cast<std::int64_t>(incoming);

  Weight change;
  for (std::size_t offset = 0; offset < edit.spare.size(); ++offset) {
    Cell& cell = items_[start + offset];
    Cell next(std::move(edit.spare[offset]));
    if (offset < incoming) change += next.weight();
    if (offset < leaving) change -= cell.weight();
    edit.spare[offset] = disown(cell);
    cell = std::move(next);
  }
  reweigh(change);

  items_.close_gap(start + common, leaving - common);
  edit.spare.resize(leaving);
  edit.count = incoming;
  // Only now, since a node that moves is among both those that leave and those that come.
  for (std::size_t index = start; index < start + incoming; ++index) welcome(lock, items_[index], position(index));
}

Value ListNode::key_of(const InTree&, const Node& child) {
  const Cell* noted = cell_at(position_of(child));
  if (noted == nullptr || noted->node() != &child) {
    each_cell([this](Position position, const Cell& cell) { adopt(cell, position); });
  }
  return key_at(position_of(child));
}

}  // namespace koine
