#pragma once

#include "engines/php/crossing.h"

namespace koine::php {

/// The one stream resource over the foreign file that a proxy stands for. Only `fclose` closes that file.
Owned stream_for(InPhp& php, zend_object* proxy);

/// Lets each built-in function that takes a stream take a foreign file.
void install_foreign_files();

}  // namespace koine::php
