#pragma once

#include "engines/php/zend.h"

namespace koine::php {

/// Takes over the `spl_autoload_` functions, whose own list would be one for all top levels.
void install_autoloaders();

/// Calls the current top level's autoloaders until one throws or the class exists.
void run_autoloaders(zend_string* name);

}  // namespace koine::php
