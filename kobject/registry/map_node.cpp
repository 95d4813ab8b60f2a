#include "kobject/registry/map_node.h"

#include <algorithm>

#include "kobject/iterator.h"
#include "kobject/registry/sequencer.h"
#include "kobject/registry/transaction.h"
#include "kobject/text.h"

namespace koine {
namespace {

/// Other keys make the map a tagged value on the wire, or no JSON at all. JavaScript's JSON Patch libraries
/// refuse a pointer that holds `__proto__`.
bool is_addressable(const Value& key) {
  if (!key.is(Value::Type::string)) return false;
  const std::string& text = key.as_string();
  return text != "$k" && text != "__proto__" && !has_lone_surrogate(text);
}

}  // namespace

Value MapNode::portion(std::int64_t start, std::int64_t count) {
  Reader reader;
  std::vector<Entry> entries;
  const InTree held = lock();
  const auto [first, length] = clamp_range(start, count, cells_.size());
  Row row = CellTable::none;
  if (first < cells_.size() / 2) {
    for (std::size_t step = 0; step <= first; ++step) row = cells_.after(row);
  } else {
    for (std::size_t step = first; step < cells_.size(); ++step) row = cells_.before(row);
  }
  for (; entries.size() < length; row = cells_.after(row))
    entries.emplace_back(key_at(row), live_at(held, row, reader));
  return Value::map(std::move(entries));
}

bool MapNode::edit_if(std::span<const KeyEdit> edits) {
  Write write{.verb = Write::Verb::edit, .node = share()};
  for (const KeyEdit& edit : edits) {
    Value storage;
    const bool stays = edit.after && edit.after == edit.before;
    if (stays) write.moves.emplace_back(write.path.size(), write.path.size());
    write.path.push_back(as_key(edit.key, storage));
    write.slots.push_back(edit.after && !stays ? make_slot(tree(), *edit.after) : Slot{.locality = Locality::hole});
  }
  const auto is_as_expected = [this, edits, keys = std::span(write.path)](const InTree& lock) {
    return std::ranges::equal(edits, keys, [&](const KeyEdit& edit, const Value& key) {
      const Slot* now = find(lock, key);
      return now != nullptr ? edit.before == now->value : !edit.before;
    });
  };
  if (tree()->sequencer != nullptr) {
    write.condition = is_as_expected;
    return tree()->sequencer->write(std::move(write)).happened;
  }

  bool holds = false;
  transact(*tree(), [&](Transaction& transaction) {
    holds = is_as_expected(transaction.lock());
    if (!holds) return;
    for (const auto& [to, from] : write.moves) write.slots[to] = *find(transaction.lock(), write.path[from]);
    for (std::size_t index = 0; index < edits.size(); ++index) {
      if (edits[index].after) {
        transaction.put(*this, write.path[index], write.slots[index]);
      } else {
        transaction.erase(*this, write.path[index]);
      }
    }
  });
  return holds;
}

Ref MapNode::iterate() { return iterate_values(keys()); }

void MapNode::fill_cell(const Value& key, Cell cell) {
  if (position_at(key)) throw Error(Fault::conversion, "two keys of a map both become " + to_text(key));
  const Row row = insert(key, std::move(cell), CellTable::none);
  adopt(cells_.item(row), row);
}

Value MapNode::own_key(const InTree& lock, const Value& step, Access access) const {
  const auto index = access == Access::either ? index_in(step) : std::nullopt;
  return index && !holds(lock, step) && holds(lock, *index) ? Value(*index) : step;
}

std::optional<Node::Position> MapNode::position_at(const Value& key) const {
  const Row row = cells_.find(key);
  return row != CellTable::none ? std::optional<Position>(row) : std::nullopt;
}

void MapNode::each_cell(FunctionRef<void(Position, const Cell&)> visit) const {
  for (Row row = cells_.after(CellTable::none); row != CellTable::none; row = cells_.after(row)) {
    visit(row, cells_.item(row));
  }
}

bool MapNode::addressable(const InTree&, const Edit* edit) const {
  return unaddressable_keys_ == 0 && (edit == nullptr || is_addressable(edit->key));
}

void MapNode::exchange(const InTree& lock, Edit& edit) {
  Row row = cells_.find(edit.key);
  edit.count = edit.spare.size();
  if (edit.spare.empty()) return erase(row, edit);
  Cell incoming(std::move(edit.spare.front()));
  if (row == CellTable::none) {
    row = insert(edit.key, std::move(incoming), edit.successor ? cells_.find(*edit.successor) : CellTable::none);
    edit.spare.clear();
  } else {
    reweigh(incoming.weight() -= cells_.item(row).weight());
    edit.spare.front() = disown(cells_.item(row));
    cells_.item(row) = std::move(incoming);
  }
  welcome(lock, cells_.item(row), row);
}

MapNode::Row MapNode::insert(const Value& key, Cell cell, Row successor) {
  const Row row = cells_.insert(formless(key), std::move(cell), successor);
  reweigh(cells_.key(row).weight() += cells_.item(row).weight());
  if (!is_addressable(key)) ++unaddressable_keys_;
  return row;
}

void MapNode::erase(Row row, Edit& edit) {
  reweigh((Weight() -= cells_.key(row).weight()) -= cells_.item(row).weight());
  edit.spare.push_back(disown(cells_.item(row)));
  const Row next = cells_.after(row);
  edit.successor = next != CellTable::none ? std::optional(key_at(next)) : std::nullopt;
  if (!is_addressable(edit.key)) --unaddressable_keys_;
  cells_.erase(row);
  if (cells_.compact()) each_cell([this](Position position, const Cell& cell) { adopt(cell, position); });
}

}  // namespace koine
