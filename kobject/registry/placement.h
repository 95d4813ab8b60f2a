#pragma once

#include <span>

#include "kobject/registry/transaction.h"

namespace koine {

/// Stores `slot` at `path`, making the maps that are missing on the way. With no path, a map's entries
/// replace those of the root. Throws where the path leads through anything but the tree's lists and maps.
void place(Transaction& edits, Node& root, std::span<const Value> path, Slot slot, Access last = Access::either);

/// Erases what stands at a path of at least one step, and gives whether it was there.
bool displace(Transaction& edits, Node& root, std::span<const Value> path, Access last = Access::either);

/// The same as a write of its own. Empty, with nothing done, where the path goes on inside a script's object.
std::optional<bool> remove_at(Node& root, std::span<const Value> path);

/// Whether `path` goes on inside a script's object.
bool leaves_tree(const InTree& lock, const Node& root, std::span<const Value> path);

}  // namespace koine
