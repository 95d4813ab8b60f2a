#pragma once

#include <optional>

#include "kobject/value.h"

namespace koine {

class Params;
struct Services;

// `get` and `set` as a `Method::shortcut`: of a little plain data, under maps of the registry whose lock is free.
std::optional<Value> get_at_once(Services& services, const Params& params);
/// Only where nothing observes the place, and no store has to hear of it.
std::optional<Value> set_at_once(Services& services, const Params& params);

}  // namespace koine
