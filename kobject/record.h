#pragma once

#include <vector>

#include "kobject/kobject.h"

namespace koine {

/// A small read-only map with strings for keys. Unlike a copied map, it lets every language read `record.key`.
/// `weight` is as in Traits.
Ref make_record(std::vector<Entry> entries, std::size_t weight = 0);

}  // namespace koine
