#pragma once

#include <span>

#include "kobject/registry/transaction.h"

namespace koine {

/// Stores `slot` at `path`, making the maps that are missing on the way. With no path, a map's entries
/// replace those of the root. Throws where the path leads through anything but the tree's lists and maps.
void place(Transaction& edits, Node& root, std::span<const Value> path, Slot slot);

}  // namespace koine
