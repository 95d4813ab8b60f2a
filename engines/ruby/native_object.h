#pragma once

#include <optional>

#include "engines/ruby/crossing.h"
#include "kobject/kobject.h"

namespace koine::ruby {

/// The one KObject of a Ruby object that is no scalar.
Ref wrap(InRuby& ruby, VALUE object);

/// Empty for another language's object. The result stays valid while `object` is held.
std::optional<VALUE> unwrap(const KObject& object);

/// `Access` as the Symbol by which the glue knows it.
VALUE symbol_of(Access access);
Access access_named(VALUE symbol);

/// Lets hooked setters reach `will_change` and `did_change`.
void define_announcements();

}  // namespace koine::ruby
