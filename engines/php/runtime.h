#pragma once

#include <initializer_list>

#include "engines/php/backend.h"
#include "engines/php/crossing.h"

namespace koine::php {

const Options& options();

/// PHP runs one request, which lasts until a fatal error. Any thread may ask.
bool is_running();
/// These two are for the outermost holder of the lock.
void start_runtime();
void discard_runtime();

/// Calls a function of the glue by its name in the namespace Koine\Glue.
Owned call_glue(InPhp& php, std::string_view name, std::initializer_list<const Owned*> arguments);

/// Requires a file, unless it names an extension. Gives what the glue's `load` does, and throws where there is none.
Owned load_library(InPhp& php, std::string_view name);

/// Runs a file of the glue in the current top level.
void run_glue_file(InPhp& php, std::string_view name);

}  // namespace koine::php
