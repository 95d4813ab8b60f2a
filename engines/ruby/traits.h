#pragma once

#include <string>

#include "engines/ruby/crossing.h"
#include "kobject/kobject.h"

namespace koine::ruby {

// Both need the GVL. Neither runs any Ruby code, so no other thread can wrap the object meanwhile.

Traits traits_of(VALUE object);

/// The name of its class, or of the nearest ancestor that has one.
std::string type_name_of(VALUE object);

}  // namespace koine::ruby
