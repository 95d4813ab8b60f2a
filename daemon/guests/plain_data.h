#pragma once

#include "kobject/value.h"

namespace koine {

/// A copy of what a sandbox sent that is fit for the registry, an event or a module: a tree of what a network client
/// could have sent. Throws `Fault::denied` for a function or instance. It may ask the sandbox for its lists and maps,
/// so call it under the sandbox's own Activity.
Value plain_data(const Value& value);

/// A copy with null for each object and cycle, for a sandbox that is told of a change or an event.
Value without_objects(const Value& copy);

}  // namespace koine
