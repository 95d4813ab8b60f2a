#pragma once

#include "engines/php/crossing.h"

namespace koine::php {

/// PHP's syntax wants a class of its own for `new`, `::`, `extends`, `instanceof` and `catch`. A stand-in is such a
/// class, for one of another language. This makes `class_alias` and `$class` give one for a proxy of a class.
void install_stand_ins();

/// Declares one that follows the bare name, where another language has such a class.
void autoload_stand_in(InPhp& php, zend_string* name);

bool stands_for_foreign_class(const zend_class_entry* type);
/// Whether any stand-in holds its class, and does not look it up by name.
bool has_class_aliases();
/// The stand-in that it is or extends, or null.
const zend_class_entry* stand_in_above(const zend_class_entry* type);

/// The class that `type`, or the stand-in above it, stands for at this moment.
Ref foreign_class(InPhp& php, const zend_class_entry* type);
/// As `foreign_class` for a stand-in, or with none for a bare name, but null where there is none.
Ref find_foreign_class(InPhp& php, const zend_class_entry* stand_in, std::string_view name);

/// Lets go of the foreign classes that a top level's stand-ins hold, or with null of all.
void forget_stand_ins(const TopLevel* top_level);

}  // namespace koine::php
