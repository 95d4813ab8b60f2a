#pragma once

#include <cstdint>

#include "engines/php/crossing.h"

namespace koine::php {

/// A hidden class has a name to show, but none to be found by.
enum class Listing : std::uint8_t { by_name, hidden };

/// Declares an empty abstract class in the current top level, which extends or implements `base`.
zend_class_entry* declare_subclass(InPhp& php, zend_class_entry& base, std::string_view name, Listing listing);

/// The top level that frees this class: the current one for a built-in class.
TopLevel* home_of(InPhp& php, const zend_class_entry& type);

}  // namespace koine::php
