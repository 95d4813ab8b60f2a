#include "kobject/registry/placement.h"

#include "kobject/registry/map_node.h"
#include "kobject/registry/sequencer.h"

namespace koine {
namespace {

void replace_entries(Transaction& edits, Node& root, const Slot& slot) {
  if (slot.node == nullptr || slot.node->kind() != Kind::map) {
    throw Error(Fault::invalid, "the registry's root is always a map: give a path");
  }
  for (const Value& key : root.keys(edits.lock())) edits.erase(root, key);
  slot.node->each(edits.lock(), [&](const Value& key, const Slot& item) { edits.put(root, key, item); });
}

}  // namespace

void place(Transaction& edits, Node& root, std::span<const Value> path, Slot slot, Access last) {
  if (path.empty()) return replace_entries(edits, root, slot);
  if (path.size() > edits.limits().nesting) {
    throw Error::past_limit("length of the path", edits.limits().nesting, "max-nesting");
  }
  Node* holder = &root;
  std::size_t step = 0;
  for (; step + 1 < path.size(); ++step) {
    const Slot* next = holder->follow(edits.lock(), path[step]);
    if (next == nullptr && holder->kind() == Kind::map) break;
    const std::string_view problem = next == nullptr ? "there is nothing at " : "there is no list or map at ";
    if (next == nullptr || next->node == nullptr) {
      throw Error(Fault::not_found, std::string(problem) + path_text(path.first(step + 1)));
    }
    holder = next->node;
  }
  for (std::size_t inner = path.size() - 1; inner > step; --inner) {
    const auto map = std::make_shared<MapNode>(root.tree());
    if (slot.locality != Locality::hole) map->fill(path[inner], std::move(slot));
    slot = map->as_slot();
  }
  const Access access = step + 1 == path.size() ? last : Access::either;
  edits.put(*holder, holder->own_key(edits.lock(), path[step], access), std::move(slot));
}

bool displace(Transaction& edits, Node& root, std::span<const Value> path, Access last) {
  const auto holder = reach(edits.lock(), root, path.first(path.size() - 1)).slot;
  if (!holder || holder->node == nullptr) return false;
  return edits.erase(*holder->node, holder->node->own_key(edits.lock(), path.back(), last));
}

std::optional<bool> remove_at(Node& root, std::span<const Value> path) {
  if (Sequencer* const sequencer = root.tree()->sequencer) {
    if (leaves_tree(root.lock(), root, path)) return std::nullopt;
    return sequencer->write({.verb = Write::Verb::erase, .node = root.share(), .path = Path(path.begin(), path.end())})
        .happened;
  }
  std::optional<bool> removed;
  transact(*root.tree(), [&](Transaction& edits) {
    removed = leaves_tree(edits.lock(), root, path) ? std::nullopt : std::optional(displace(edits, root, path));
  });
  return removed;
}

bool leaves_tree(const InTree& lock, const Node& root, std::span<const Value> path) {
  const Node* node = &root;
  for (std::size_t step = 0; node != nullptr && step + 1 < path.size(); ++step) {
    const Slot* next = node->follow(lock, path[step]);
    if (next != nullptr && next->holds_script_object()) return true;
    node = next != nullptr ? next->node : nullptr;
  }
  return false;
}

}  // namespace koine
