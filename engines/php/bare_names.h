#pragma once

#include "engines/php/crossing.h"

namespace koine::php {

/// Where PHP knows no function or class of some name, makes it try the workspace's other languages, after its own
/// autoloaders.
void install_bare_names();

/// Finds a class with the help of the autoloaders, but not of other languages.
zend_class_entry* load_own_class(InPhp& php, std::string_view name);

/// Whether it was declared so that `new` and `::` can reach a class of another language.
bool stands_for_foreign_class(const zend_class_entry* type);

/// The class that it stands for at this moment.
Ref foreign_class(InPhp& php, const zend_class_entry* type);

}  // namespace koine::php
