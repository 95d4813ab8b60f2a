#pragma once

#include "engines/common/operators.h"
#include "engines/js/in_js.h"

namespace koine::js {

// To the glue, Traits are the bits that glue/base/traits.js names.

Handle traits_to_js(InJs& js, const Traits& traits);
Traits traits_from_js(Handle bits);

}  // namespace koine::js
