#pragma once

#include "engines/php/crossing.h"

namespace koine::php {

// An heir is a script's class that extends a foreign one, through a stand-in. See "Extending a foreign class" in
// docs/engines.md.

bool is_heir(const zend_class_entry* type);

/// From the constructor of a stand-in: makes the foreign instance, which for an heir is the owner's half.
Ref construct_abroad(InPhp& php, zend_execute_data* call);

/// PHP's half of an heir's instance. Empty for any other value.
Owned half_in_php(InPhp& php, const Value& owners_half);

/// Lets go of the instances and counterparts of a top level's heirs, or with null of all.
void forget_heirs(const TopLevel* top_level);

/// An heir's own properties and methods come before those of its owner's half.
zend_object_handlers handlers_for_heirs();

/// A member of `owner`, which the object `self` stands for, with nothing overridden. Null is no such object.
std::optional<Value> inherited_member(InPhp& php, const Ref& owner, const zend_object* self, const Value& name);

}  // namespace koine::php
