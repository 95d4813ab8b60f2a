#pragma once

#include <optional>

#include "engines/php/crossing.h"

namespace koine::php {

/// Declares Koine\ForeignError, and Koine\ErrorProxy, which the stand-ins of error classes extend. From module
/// start-up.
void register_foreign_error();
zend_class_entry* error_proxy_class();

bool is_foreign_error(const zend_object* object);
Owned make_foreign_error(InPhp& php, const Error& error);

/// The Error that it stands for. Empty for any other object, and for a ForeignError that a script made up.
std::optional<Error> origin_of(zend_object* thrown);
/// What its own language threw, or null.
Value thrown_value_of(zend_object* thrown);

/// The Error that throwing this value in its own language would have made.
Error error_for_throwing(InPhp& php, const Value& thrown);

}  // namespace koine::php
