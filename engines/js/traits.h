#pragma once

#include "engines/js/in_js.h"
#include "kobject/kobject.h"

namespace koine::js {

// The glue's forms of the object protocol's descriptions. Traits are the bits that glue/traits.js names.

Handle traits_to_js(InJs& js, const Traits& traits);
Traits traits_from_js(Handle bits);

const char* name_of(Operator what);
/// Expects a name that `name_of` gives.
Operator operator_named(std::string_view name);

}  // namespace koine::js
