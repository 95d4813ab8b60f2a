#pragma once

#include <cstdint>
#include <unordered_map>

#include "kobject/registry/node.h"
#include "store/transient.h"

namespace koine {

/// The lists and maps that every replica has, by their ids. Guarded by the tree's lock.
class CommonNodes {
 public:
  CommonNodes(Node& root, const Transient& transient);

  [[nodiscard]] Node* find(std::uint64_t id) const;
  [[nodiscard]] bool has(const Node& node) const { return find(node.id()) == &node; }
  [[nodiscard]] bool has_transient() const { return !transient_.is_empty(); }
  /// What is transient from there on. Null for a node that is local with all that it holds.
  [[nodiscard]] const Transient* transient_at(const InTree& lock, const Node& node) const;

  // Each takes in what is common under the node too.
  void add(const InTree& lock, Node& node);
  void remove(const InTree& lock, const Node& node);

 private:
  const Transient& transient_;
  std::unordered_map<std::uint64_t, Node*> nodes_;
};

inline bool holds_map(const Slot& slot) { return slot.node != nullptr && slot.node->kind() == Kind::map; }

/// Flags the local parts of a slot that is about to be stored where `transient` holds. `maps` is what becomes of the
/// maps above those.
void mark_local(const InTree& lock, Slot& slot, const Transient& transient, Locality maps);

}  // namespace koine
