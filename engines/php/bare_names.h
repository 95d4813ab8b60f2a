#pragma once

#include "engines/php/crossing.h"

namespace koine::php {

/// Where PHP knows no function or class of some name, makes it try the workspace's other languages, after its own
/// autoloaders.
void install_bare_names();

/// Finds a class with the help of the autoloaders, but not of other languages.
zend_class_entry* load_own_class(InPhp& php, std::string_view name);

/// What another language of the workspace defines under a bare name, or null.
Ref find_foreign(InPhp& php, const TopLevel* top_level, std::string_view name);

}  // namespace koine::php
