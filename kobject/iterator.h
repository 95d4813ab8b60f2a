#pragma once

#include <vector>

#include "kobject/kobject.h"

namespace koine {

/// A lazy iterator over a live list, which sees the edits made meanwhile.
Ref iterate_items(Ref list);

Ref iterate_values(std::vector<Value> values);

}  // namespace koine
