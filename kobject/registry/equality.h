#pragma once

#include "kobject/value.h"

namespace koine {

/// Equality as RFC 6902's `test` has it: numbers go by their value, and the order of a map's keys does not count.
/// `tree` holds no cycle. Objects go by identity.
bool same_data(const Value& tree, const Value& other);

}  // namespace koine
