#pragma once

#include <optional>

#include "engines/ruby/crossing.h"

namespace koine::ruby {

/// Whether `ObjectOwner.member` reads `object` by its methods alone.
bool has_ordinary_members(VALUE object);

/// What `ObjectOwner.member` would give for such an object, where that is quick to tell: the value of an attribute, or
/// `known_method` if it is still the one of that name. That is the Method which the last read gave, or nil.
std::optional<VALUE> evident_member(InRuby& ruby, VALUE object, const Value& key, VALUE known_method);

}  // namespace koine::ruby
