#include "kobject/registry/node.h"

#include <algorithm>

#include "kobject/copier.h"
#include "kobject/registry/equality.h"
#include "kobject/registry/list_node.h"
#include "kobject/registry/map_node.h"
#include "kobject/registry/sequencer.h"
#include "kobject/registry/transaction.h"
#include "kobject/thread.h"

namespace koine {

const Value& Node::as_key(const Value& key, Value& storage) {
  return key.is(Value::Type::object) ? storage = expand(key, Pass::copy) : key;
}

Node::Node(std::shared_ptr<Tree> tree, Kind kind)
    : KObject("koine", std::string(name_of(kind)), {.kind = kind, .plain = true, .iterable = true}),
      tree_(std::move(tree)) {}

std::shared_ptr<Node> Node::make(const std::shared_ptr<Tree>& tree, Kind kind, std::size_t room) {
  if (kind == Kind::list) return std::make_shared<ListNode>(tree, room);
  return std::make_shared<MapNode>(tree, room);
}

Node::~Node() = default;

std::optional<Value> Node::get(const Value& key, Access access, Pass pass) {
  if (access == Access::member) return std::nullopt;
  Value storage;
  const Value& step = as_key(key, storage);
  Reader reader;
  InTree held = lock();
  auto position = position_at(step);
  if (!position) position = position_at(own_key(held, step, access));
  if (!position) return std::nullopt;
  const Cell& cell = *cell_at(*position);
  if (cell.slot() == nullptr && pass != Pass::live && !replaces_value(pass)) return cell.value();
  Value value = live_at(held, *position, reader);
  held.unlock();
  if (pass == Pass::live || (!replaces_value(pass) && !value.is(Value::Type::object))) {
    return value;
  }
  return pass_on(value, pass);
}

void Node::set(const Value& key, const Value& value, Access access) {
  Value storage;
  const Value& step = as_key(key, storage);
  if (value.is(Value::Type::object) && value.as_object()->traits().plain && !value.is_pinned()) {
    // `shared.list += items` ends by storing the list where it stands, and a copy would lose others' edits.
    const InTree held = lock();
    const Slot* slot = follow(held, step, access);
    if (slot != nullptr && slot->node == value.as_object().get()) return;
  }
  if (overwrite_unheard({&step, 1}, value)) return;
  const Slot slot = make_slot(tree_, value);
  if (tree_->sequencer != nullptr) {
    tree_->sequencer->write({.node = share(), .path = {step}, .access = access, .slots = {slot}});
    return;
  }
  transact(*tree_, [&](Transaction& edits) { edits.put(*this, own_key(edits.lock(), step, access), slot); });
}

bool Node::overwrite_unheard(std::span<const Value> path, const Value& value) {
  const bool may_fit = tree_->sequencer == nullptr && packing::scalar_size(value) != 0;
  return may_fit && overwrite_unheard(tree_->lock_for_editing(), path, value);
}

bool Node::overwrite_unheard(const InTree& /*lock*/, std::span<const Value> path, const Value& value) {
  if (tree_->sequencer != nullptr || tree_->ledger != nullptr || tree_->watches != 0 || tree_->journals != 0)
    return false;
  const Weight weight = Weight::of(value);
  if (!weight.is_little_and_plain() || path.empty() || path.size() + weight.containers > copy_limits().nesting)
    return false;
  Node* holder = nullptr;
  const Cell* cell = nullptr;
  for (const Value& step : path) {
    holder = cell != nullptr ? cell->node() : this;
    const auto position = holder != nullptr ? holder->position_at(step) : std::nullopt;
    if (!position) return false;
    cell = holder->cell_at(*position);
  }
  const Weight old = cell->weight();
  const Weight change = Weight(weight) -= old;
  if (!old.is_little_and_plain() || tree_->bytes.load(std::memory_order_relaxed) + change.bytes() > tree_->most_bytes)
    return false;
  auto fresh = Cell::of_data(value, weight);
  if (!fresh) return false;
  if (Node* const child = cell->node()) child->parent_.reset();
  const_cast<Cell&>(*cell) = std::move(*fresh);
  holder->reweigh(change);
  return true;
}

bool Node::has(const Value& key, Access access) {
  Value storage;
  const Value& step = as_key(key, storage);
  const InTree held = lock();
  return access != Access::member && (holds(held, step) || holds(held, own_key(held, step, access)));
}

bool Node::remove(const Value& key, Access access) {
  Value storage;
  const Value& step = as_key(key, storage);
  if (tree_->sequencer != nullptr) {
    return tree_->sequencer->write({.verb = Write::Verb::erase, .node = share(), .path = {step}, .access = access})
        .happened;
  }
  bool found = false;
  transact(*tree_, [&](Transaction& edits) { found = edits.erase(*this, own_key(edits.lock(), step, access)); });
  return found;
}

void Node::touch(const Value& key) {
  transact(*tree_, [&](Transaction& edits) {
    const Value own = own_key(edits.lock(), key, Access::either);
    if (const Slot* slot = find(edits.lock(), own)) edits.put(*this, own, *slot);
  });
}

std::vector<Value> Node::keys() { return keys(lock()); }

std::size_t Node::size() { return length(lock()); }

Value Node::contents() {
  Reader reader;
  const InTree held = lock();
  return to_value(held, [&](Position position, const Cell&) { return live_at(held, position, reader); });
}

std::shared_ptr<void> Node::take_precedence(std::chrono::nanoseconds longest) {
  if (auto everywhere = tree_->sequencer != nullptr ? tree_->sequencer->take_precedence(*this, longest) : nullptr) {
    return everywhere;
  }
  const auto give_up = [tree = tree_](const Tree::Precedence* own) {
    const std::unique_ptr<const Tree::Precedence> ended(own);
    const InTree held(tree->mutex);
    if (tree->precedence == own) tree->precedence = nullptr;
    tree->precedence_ended.notify_all();
  };
  const std::shared_ptr<Tree::Precedence> taken(new Tree::Precedence{.thread = logical_thread()}, give_up);
  const InTree held = tree_->lock_for_editing();
  taken->until = std::chrono::steady_clock::now() + longest;
  tree_->precedence = taken.get();
  return taken;
}

Value Node::pass(Pass mode) {
  if (mode != Pass::copy && mode != Pass::deep && mode != Pass::wire) return KObject::pass(mode);
  Reader reader;
  return copy(lock(), reader);
}

std::optional<Value> Node::operate(const Operation& operation) {
  switch (operation.what) {
    case Operator::length:
      return size();
    case Operator::truth:
      return size() != 0;
    case Operator::to_text:
      return display();
    case Operator::equal:
    case Operator::not_equal:
      return same_data(pass(Pass::copy), expand(operation.operand, Pass::copy)) == (operation.what == Operator::equal);
    case Operator::contains: {
      if (kind() == Kind::map) return has(operation.operand, Access::item);
      const Value wanted = expand(operation.operand, Pass::copy);
      const Value list = pass(Pass::copy);
      return std::ranges::any_of(list.as_list().items, [&](const Value& item) { return same_data(item, wanted); });
    }
    default:
      return std::nullopt;
  }
}

std::string Node::display() { return to_text(pass(Pass::copy)); }

void Node::fill(const Value& key, Slot slot) {
  const bool is_idle = slot.node != nullptr && slot.value.as_object().use_count() == 1;
  auto packed = is_idle && slot.locality == Locality::common ? slot.node->folded() : std::nullopt;
  fill_cell(key, packed ? std::move(*packed) : Cell(std::move(slot)));
}

bool Node::try_folding(std::shared_ptr<Node> node) {
  // This function's reference, and its parent's.
  constexpr long idle_count = 2;
  if (!node) return true;
  node->awaits_folding_ = node.use_count() > idle_count && !node->parent_.expired() && node->may_fold();
  if (node->awaits_folding_) return false;
  while (node.use_count() == idle_count) {
    auto parent = node->parent_.lock();
    const Cell* cell = parent ? parent->cell_at(node->position_) : nullptr;
    if (cell == nullptr || cell->node() != node.get() || cell->slot()->locality != Locality::common) break;
    auto packed = node->folded();
    if (!packed) break;
    const_cast<Cell&>(*cell) = std::move(*packed);
    node = std::move(parent);
  }
  return true;
}

bool Node::may_fold() const {
  return weight_.values <= Cell::most_values && weight_.payload <= Cell::most_bytes && weight_.objects == 0 &&
         id_ == 0 && tree_->sequencer == nullptr;
}

std::optional<Cell> Node::folded() const {
  if (!may_fold()) return std::nullopt;
  std::string bytes;
  const std::size_t begun = packing::begin_container(bytes, kind());
  bool is_packed = true;
  each_cell([&](Position position, const Cell& cell) {
    const Value key = kind() == Kind::map ? key_at(position) : Value();
    is_packed = is_packed && cell.slot() == nullptr && packing::scalar_size(key) != 0;
    if (!is_packed) return;
    if (kind() == Kind::map) packing::append_scalar(bytes, key);
    bytes += cell.packed().bytes();
  });
  if (!is_packed || bytes.size() > Cell::most_bytes) return std::nullopt;
  packing::end_container(bytes, begun);
  return Cell(packing::View(bytes.data()));
}

const Slot* Node::open(const InTree& lock, const Cell& cell, Position position) const {
  if (cell.is_folded()) {
    // To a reader it is the same list or map.
    const_cast<Cell&>(cell) = Cell(unfold(tree_, cell.packed()));
    const_cast<Node*>(this)->welcome(lock, cell, position);
  }
  return cell.slot();
}

Value Node::live_at(const InTree& lock, Position position, Reader& reader) const {
  const Cell& cell = *cell_at(position);
  const Slot* slot = open(lock, cell, position);
  return slot != nullptr ? reader.live(*slot) : cell.value();
}

Slot Node::slot_at(const InTree& lock, Position position) const {
  const Cell& cell = *cell_at(position);
  const Slot* slot = open(lock, cell, position);
  return slot != nullptr ? *slot : Slot{.value = cell.value()};
}

bool Node::is_hidden(const Cell& cell) const {
  return tree_->hides_local && cell.slot() != nullptr && cell.slot()->is_local();
}

bool Node::holds(const InTree&, const Value& key) const {
  const auto position = position_at(key);
  return position && (kind() == Kind::list || !is_hidden(*cell_at(*position)));
}

const Slot* Node::find(const InTree& lock, const Value& key) const {
  const auto position = position_at(key);
  if (!position) return nullptr;
  const Cell& cell = *cell_at(*position);
  if (is_hidden(cell)) return kind() == Kind::list ? &tree_->mutex.keep_until_unlocked({}) : nullptr;
  const Slot* slot = open(lock, cell, *position);
  return slot != nullptr ? slot : &tree_->mutex.keep_until_unlocked({.value = cell.value()});
}

void Node::each_shown(FunctionRef<void(Position, const Cell&)> visit) const {
  each_cell([&](Position position, const Cell& cell) {
    if (!is_hidden(cell)) return visit(position, cell);
    if (kind() == Kind::list) visit(position, Cell());
  });
}

void Node::each(const InTree& lock, Visitor visit) const {
  each_shown([&](Position position, const Cell& cell) {
    const Slot* slot = open(lock, cell, position);
    slot != nullptr ? visit(key_at(position), *slot) : visit(key_at(position), {.value = cell.value()});
  });
}

void Node::skim(const InTree&, Visitor visit) const {
  each_shown([&](Position position, const Cell& cell) {
    const Slot* slot = cell.slot();
    slot != nullptr ? visit(key_at(position), *slot) : visit(key_at(position), {.value = cell.value()});
  });
}

std::vector<Value> Node::keys(const InTree& lock) const {
  std::vector<Value> keys;
  keys.reserve(length(lock));
  each_shown([&](Position position, const Cell&) { keys.push_back(key_at(position)); });
  return keys;
}

const Slot* Node::follow(const InTree& lock, const Value& step, Access access) const {
  const Slot* slot = find(lock, step);
  return slot != nullptr ? slot : find(lock, own_key(lock, step, access));
}

std::optional<Value> Node::unpack_at(const InTree& /*lock*/, const Value& key) const {
  const auto position = position_at(key);
  const Cell* const cell = position ? cell_at(*position) : nullptr;
  if (cell == nullptr || cell->slot() != nullptr) return std::nullopt;
  return cell->value();
}

Value Node::copy(const InTree& lock, Reader& reader) const {
  return to_value(lock, [&](Position, const Cell& cell) {
    return cell.slot() != nullptr ? reader.copy(lock, *cell.slot()) : cell.value();
  });
}

Value Node::to_value(const InTree& lock, FunctionRef<Value(Position, const Cell&)> read) const {
  if (kind() == Kind::list) {
    std::vector<Value> items;
    items.reserve(length(lock));
    each_shown([&](Position position, const Cell& cell) { items.push_back(read(position, cell)); });
    return Value::list(std::move(items));
  }
  std::vector<Entry> entries;
  entries.reserve(length(lock));
  each_shown(
      [&](Position position, const Cell& cell) { entries.emplace_back(key_at(position), read(position, cell)); });
  return Value::map(std::move(entries));
}

std::size_t Node::depth(const InTree& lock) const {
  std::size_t count = 0;
  for (auto above = parent(lock); above; above = above->parent(lock)) ++count;
  return count;
}

void Node::adopt(const Cell& child, Position position) {
  if (child.node() == nullptr) return;
  child.node()->parent_ = share();
  child.node()->position_ = position;
}

void Node::welcome(const InTree&, const Cell& child, Position position) {
  adopt(child, position);
  Node* const node = child.node();
  if (node == nullptr || node->awaits_folding_ || !node->may_fold()) return;
  tree_->mutex.fold_later(node->share());
  node->awaits_folding_ = true;
}

Slot Node::disown(Cell& child) const {
  Slot slot = unfold(tree_, std::move(child));
  if (slot.node != nullptr) slot.node->parent_.reset();
  return slot;
}

void Node::reweigh(const Weight& change) {
  weight_ += change;
  if (is_root_) return tree_->bytes.store(weight_.bytes(), std::memory_order_relaxed);
  if (const auto above = parent_.lock()) above->reweigh(change);
}

Reach reach(const InTree& lock, Node& from, std::span<const Value> path) {
  Reach result{.slot = from.as_slot(), .keys = Path(path.begin(), path.end())};
  for (auto step = result.keys.begin(); step != result.keys.end() && result.slot; ++step) {
    if (result.slot->holds_script_object()) {
      result.rest.assign(step, result.keys.end());
      break;
    }
    const Node* node = result.slot->node;
    if (node != nullptr) *step = node->own_key(lock, *step, Access::either);
    const Slot* next = node != nullptr ? node->find(lock, *step) : nullptr;
    result.slot = next != nullptr ? std::optional(*next) : std::nullopt;
  }
  return result;
}

}  // namespace koine
