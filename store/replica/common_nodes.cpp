#include "store/replica/common_nodes.h"

#include "store/encoding.h"

namespace koine {

CommonNodes::CommonNodes(Node& root, const Transient& transient) : transient_(transient) {
  root.set_id(1);
  nodes_.emplace(root.id(), &root);
}

Node* CommonNodes::find(std::uint64_t id) const {
  const auto found = nodes_.find(id);
  return found != nodes_.end() ? found->second : nullptr;
}

const Transient* CommonNodes::transient_at(const InTree& lock, const Node& node) const {
  const bool is_common = has(node);
  if (node.is_root() || (is_common && transient_.is_empty())) return &transient_;
  const auto parent = node.parent(lock);
  if (!parent) return nullptr;
  if (parent->kind() == Kind::list) return is_common ? &Transient::nothing() : nullptr;
  const Value key = parent->key_of(lock, node);
  if (!is_common && parent->find(lock, key)->locality != Locality::scaffold) return nullptr;
  const Transient* const above = transient_at(lock, *parent);
  return above != nullptr ? &above->under(key) : nullptr;
}

void CommonNodes::add(const InTree& lock, Node& node) {
  nodes_[node.id()] = &node;
  node.each(lock, [&](const Value&, const Slot& slot) {
    if (slot.node != nullptr && !slot.is_local()) add(lock, *slot.node);
  });
}

void CommonNodes::remove(const InTree& lock, const Node& node) {
  if (has(node)) nodes_.erase(node.id());
  node.each(lock, [&](const Value&, const Slot& slot) {
    if (slot.node != nullptr && !slot.is_local()) remove(lock, *slot.node);
  });
}

void mark_local(const InTree& lock, Slot& slot, const Transient& transient, Locality maps) {
  if (slot.locality == Locality::hole) return;
  if (transient.is_whole()) slot.locality = Locality::kept;
  if (slot.node == nullptr || transient.is_whole()) return;
  const bool is_map = holds_map(slot);
  if (is_map) slot.locality = maps;
  if (transient.is_empty() && slot.weight().objects == 0) return;

  std::vector<Edit> changes;
  slot.node->each(lock, [&](const Value& key, const Slot& item) {
    Slot marked = item;
    if (stored::can_store(key)) {
      mark_local(lock, marked, is_map ? transient.under(key) : Transient::nothing(), maps);
    } else {
      marked.locality = Locality::own;
    }
    if (marked.locality != item.locality) changes.push_back({slot.node->share(), key, 1, {std::move(marked)}});
  });
  for (Edit& change : changes) slot.node->exchange(lock, change);
}

}  // namespace koine
