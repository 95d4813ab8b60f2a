#include "kobject/registry/node.h"

#include <algorithm>

#include "kobject/copier.h"
#include "kobject/registry/equality.h"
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

Node::~Node() = default;

std::optional<Value> Node::get(const Value& key, Access access, Pass pass) {
  if (access == Access::member) return std::nullopt;
  Value storage;
  const Value& step = as_key(key, storage);
  Reader reader;
  InTree held = lock();
  const Slot* slot = follow(held, step, access);
  if (slot == nullptr) return std::nullopt;
  Value value = reader.live(*slot);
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
  const Slot slot = make_slot(tree_, value);
  if (tree_->sequencer != nullptr) {
    tree_->sequencer->write({.node = share(), .path = {step}, .access = access, .slots = {slot}});
    return;
  }
  transact(*tree_, [&](Transaction& edits) { edits.put(*this, own_key(edits.lock(), step, access), slot); });
}

bool Node::has(const Value& key, Access access) {
  Value storage;
  const Value& step = as_key(key, storage);
  return access != Access::member && follow(lock(), step, access) != nullptr;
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

std::vector<Value> Node::keys() {
  std::vector<Value> keys;
  each(lock(), [&](const Value& key, const Slot&) { keys.push_back(key); });
  return keys;
}

std::size_t Node::size() { return length(lock()); }

Value Node::contents() {
  Reader reader;
  return to_value(lock(), [&](const Slot& slot) { return reader.live(slot); });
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
  return reader.copy(lock(), as_slot());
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

const Slot* Node::follow(const InTree& lock, const Value& step, Access access) const {
  const Slot* slot = find(lock, step);
  return slot != nullptr ? slot : find(lock, own_key(lock, step, access));
}

Value Node::to_value(const InTree& lock, const std::function<Value(const Slot&)>& read) const {
  if (kind() == Kind::list) {
    std::vector<Value> items;
    items.reserve(length(lock));
    each(lock, [&](const Value&, const Slot& slot) { items.push_back(read(slot)); });
    return Value::list(std::move(items));
  }
  std::vector<Entry> entries;
  entries.reserve(length(lock));
  each(lock, [&](const Value& key, const Slot& slot) { entries.emplace_back(key, read(slot)); });
  return Value::map(std::move(entries));
}

std::size_t Node::depth(const InTree& lock) const {
  std::size_t count = 0;
  for (auto above = parent(lock); above; above = above->parent(lock)) ++count;
  return count;
}

void Node::adopt(const Slot& child, const Value& position) {
  if (child.node == nullptr) return;
  child.node->parent_ = share();
  child.node->position_ = position;
}

void Node::disown(const Slot& child) {
  if (child.node != nullptr) child.node->parent_.reset();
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
