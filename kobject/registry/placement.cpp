#include "kobject/registry/placement.h"

#include "kobject/copier.h"
#include "kobject/registry/map_node.h"

namespace koine {
namespace {

void replace_entries(Transaction& edits, Node& root, const Slot& slot) {
  if (slot.node == nullptr || slot.node->kind() != Kind::map) {
    throw Error(Fault::invalid, "the registry's root is always a map: give a path");
  }
  std::vector<Value> keys;
  root.each(edits.lock(), [&](const Value& key, const Slot&) { keys.push_back(key); });
  for (const Value& key : keys) edits.erase(root, key);
  slot.node->each(edits.lock(), [&](const Value& key, const Slot& item) { edits.put(root, key, item); });
}

}  // namespace

void place(Transaction& edits, Node& root, std::span<const Value> path, Slot slot) {
  if (path.empty()) return replace_entries(edits, root, slot);
  if (path.size() > copy_limits().nesting) {
    throw Error::past_limit("length of the path", copy_limits().nesting, "max-nesting");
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
    map->fill(path[inner], std::move(slot));
    slot = map->as_slot();
  }
  edits.put(*holder, holder->own_key(edits.lock(), path[step], Access::either), std::move(slot));
}

}  // namespace koine
