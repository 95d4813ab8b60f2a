#pragma once

#include "engines/python/py_ref.h"

namespace koine::python {

/// Defines what the glue needs to give a job real signal handlers, where the process has no other work.
void define_signals(InPython& python);

}  // namespace koine::python
