#pragma once

#include "engines/ruby/crossing.h"
#include "kobject/kobject.h"

// `rescue` and `class X < base` take only a real Class, and X's instances must be real too. So each of those has a
// stand-in: an ordinary proxy, hidden from scripts, to which it passes what is the owner's to answer.

namespace koine::ruby {

/// Nil for an object that has none, such as a script's subclass of a foreign class.
VALUE stand_in_of(VALUE object);
void set_stand_in(VALUE object, VALUE stand_in);

/// Runs no Ruby code.
VALUE new_foreign_class(VALUE stand_in, const Traits& traits);

void define_classes();

}  // namespace koine::ruby
