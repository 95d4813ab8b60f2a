#pragma once

#include <optional>

#include "engines/ruby/gate.h"
#include "kobject/kobject.h"

namespace koine::ruby {

/// The one KObject of a Ruby object that is no scalar.
Ref wrap(InRuby& ruby, VALUE object);

/// Empty for another language's object. The result stays valid while `object` is held.
std::optional<VALUE> unwrap(const KObject& object);

/// `Access` and `Operator` as the Symbols by which the glue knows them.
VALUE symbol_of(Access access);
Access access_named(VALUE symbol);
Operator operator_named(VALUE symbol);

/// Lets hooked setters reach `will_change` and `did_change`.
void define_announcements();

}  // namespace koine::ruby
