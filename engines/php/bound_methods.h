#pragma once

#include <optional>

#include "engines/php/crossing.h"

namespace koine::php {

// Each read of a method makes a new Closure. These give one KObject for one receiver and method, for as long as that
// KObject lives.

Value bound_method(InPhp& php, zend_object* receiver, zend_function& method, Pass pass);

/// As `found_by_glue`, for a member of an object or a class. A second item in the answer names it as a method.
std::optional<Value> member_found_by_glue(InPhp& php, const void* receiver, const Owned& answer, Pass pass);

}  // namespace koine::php
