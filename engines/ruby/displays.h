#pragma once

#include "engines/ruby/crossing.h"
#include "kobject/value.h"

namespace koine::ruby {

/// For `Pass::bundle`.
Value bundle_for(InRuby& ruby, VALUE object);

void define_displays();

}  // namespace koine::ruby
