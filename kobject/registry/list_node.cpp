#include "kobject/registry/list_node.h"

#include <algorithm>
#include <iterator>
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
    std::ranges::move(static_cast<ListNode&>(*all.node).items_, std::back_inserter(slots));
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
    for (std::size_t index = first; index < first + length; ++index) written.taken.push_back(items_[index]);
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
  for (std::size_t index = first; index < first + length; ++index) items.push_back(reader.live(items_[index]));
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
    const auto same = [](const Value& expected, const Slot& slot) { return expected == slot.value; };
    return edit.fits(items_.size()) && std::equal(edit.expected.begin(), edit.expected.end(), items_.begin(), same);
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
    for (const auto& [to, from] : moves) slots[to] = items_[from];
    edits.splice(*this, static_cast<std::int64_t>(edit.start), edit.count, slots);
  });
  return holds;
}

Ref ListNode::iterate() { return iterate_items(shared_from_this()); }

void ListNode::fill(const Value&, Slot slot) {
  adopt(slot, position(items_.size()));
  reweigh(slot.weight());
  items_.push_back(std::move(slot));
}

Value ListNode::own_key(const InTree&, const Value& step, Access access) const {
  if (access == Access::either) {
    if (const auto index = index_in(step)) return *index;
  } else if (step.is(Value::Type::integer) && step.as_integer() < 0 && step.as_integer() >= -std::ssize(items_)) {
    return step.as_integer() + std::ssize(items_);
  }
  return step;
}

const Slot& ListNode::shown(const Slot& item) const {
  static const Slot null;
  return is_hidden(item) ? null : item;  // NOLINT(bugprone-return-const-ref-from-parameter): it is one of the list's
}

const Slot* ListNode::find(const InTree&, const Value& key) const {
  if (!key.is(Value::Type::integer) || key.as_integer() < 0 || key.as_integer() >= std::ssize(items_)) return nullptr;
  return &shown(items_[static_cast<std::size_t>(key.as_integer())]);
}

void ListNode::each(const InTree&, const Visitor& visit) const {
  std::int64_t index = 0;
  for (const Slot& slot : items_) visit(index++, shown(slot));
}

void ListNode::exchange(const InTree&, Edit& edit) {
  const std::int64_t start = edit.key.as_integer();
  const std::size_t incoming = edit.spare.size();
  const auto leaving = static_cast<std::ptrdiff_t>(edit.count);
  const auto common = std::min(leaving, std::ssize(edit.spare));
  const auto at = items_.begin() + start;
  if (start == 0) origin_ += leaving - std::ssize(edit.spare);

  Weight change;
  for (const Slot& slot : edit.spare) change += slot.weight();
  for (const Slot& slot : std::ranges::subrange(at, at + leaving)) change -= slot.weight();
  reweigh(change);

  std::for_each(at, at + leaving, disown);
  std::swap_ranges(at, at + common, edit.spare.begin());
  if (leaving > common) {
    std::move(at + common, at + leaving, std::back_inserter(edit.spare));
    items_.erase(at + common, at + leaving);
  } else if (incoming > edit.count) {
    items_.insert(at + common, std::make_move_iterator(edit.spare.begin() + common),
                  std::make_move_iterator(edit.spare.end()));
    edit.spare.resize(edit.count);
  }
  edit.count = incoming;
  const auto first = static_cast<std::size_t>(start);
  for (std::size_t index = first; index < first + incoming; ++index) adopt(items_[index], position(index));
}

Value ListNode::key_of(const InTree& lock, const Node& child) {
  const Slot* noted = find(lock, position_of(child).as_integer() - origin_);
  if (noted == nullptr || noted->node != &child) {
    for (std::size_t index = 0; index < items_.size(); ++index) adopt(items_[index], position(index));
  }
  return position_of(child).as_integer() - origin_;
}

}  // namespace koine
