#pragma once

#include <span>

#include "engines/js/in_js.h"
#include "kobject/value.h"

namespace koine::js {

/// Copies a few literals and arrays, for which setting a tape up would cost more than the copy. It runs no script.
/// False for any other data, and for parts that are shared: `results` are then of no use.
bool copy_if_small(InJs& js, std::span<Handle> values, std::span<Value> results);

}  // namespace koine::js
