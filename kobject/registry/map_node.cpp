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
  const Cell* cell = &ends_;
  if (first < cells_.size() / 2) {
    for (std::size_t step = 0; step <= first; ++step) cell = cell->next;
  } else {
    for (std::size_t step = first; step < cells_.size(); ++step) cell = cell->previous;
  }
  for (; entries.size() < length; cell = cell->next) entries.emplace_back(*cell->key, reader.live(cell->slot));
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

void MapNode::fill(const Value& key, Slot slot) {
  if (cells_.contains(key)) throw Error(Fault::conversion, "two keys of a map both become " + to_text(key));
  insert(key, std::move(slot), ends_);
}

Value MapNode::own_key(const InTree& lock, const Value& step, Access access) const {
  const auto index = access == Access::either ? index_in(step) : std::nullopt;
  return index && find(lock, step) == nullptr && find(lock, *index) != nullptr ? Value(*index) : step;
}

const Slot* MapNode::find(const InTree&, const Value& key) const {
  const auto found = cells_.find(key);
  return found != cells_.end() && !is_hidden(found->second.slot) ? &found->second.slot : nullptr;
}

void MapNode::each(const InTree&, const Visitor& visit) const {
  for (const Cell* cell = ends_.next; cell != &ends_; cell = cell->next) {
    if (!is_hidden(cell->slot)) visit(*cell->key, cell->slot);
  }
}

bool MapNode::addressable(const InTree&, const Edit* edit) const {
  return unaddressable_keys_ == 0 && (edit == nullptr || is_addressable(edit->key));
}

void MapNode::exchange(const InTree&, Edit& edit) {
  const auto found = cells_.find(edit.key);
  const std::size_t incoming = edit.spare.size();
  if (found == cells_.end()) {
    insert(edit.key, std::move(edit.spare.front()), edit.successor ? cells_.at(*edit.successor) : ends_);
    edit.spare.clear();
  } else if (Cell& cell = found->second; incoming != 0) {
    reweigh(edit.spare.front().weight() -= cell.slot.weight());
    disown(cell.slot);
    std::swap(cell.slot, edit.spare.front());
    adopt(cell.slot, edit.key);
  } else {
    reweigh((Weight() -= Weight::of(edit.key)) -= cell.slot.weight());
    disown(cell.slot);
    edit.spare.push_back(std::move(cell.slot));
    edit.successor = cell.next != &ends_ ? std::optional(*cell.next->key) : std::nullopt;
    cell.previous->next = cell.next;
    cell.next->previous = cell.previous;
    if (!is_addressable(edit.key)) --unaddressable_keys_;
    cells_.erase(found);
  }
  edit.count = incoming;
}

void MapNode::insert(const Value& key, Slot slot, Cell& before) {
  auto& [stored_key, cell] = *cells_.try_emplace(formless(key)).first;
  adopt(slot, stored_key);
  reweigh(Weight::of(stored_key) += slot.weight());
  cell = {.slot = std::move(slot), .key = &stored_key, .previous = before.previous, .next = &before};
  before.previous->next = &cell;
  before.previous = &cell;
  if (!is_addressable(key)) ++unaddressable_keys_;
}

}  // namespace koine
