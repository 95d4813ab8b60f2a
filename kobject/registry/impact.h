#pragma once

#include <vector>

#include "kobject/registry/watch.h"

namespace koine {

/// Applies `edit`, and adds what it did to each watch that it concerns to `hits`.
void apply_watched(const InTree& lock, Edit& edit, std::vector<Hit>& hits);

}  // namespace koine
