#pragma once

#include "engines/python/py_ref.h"

namespace koine::python {

/// Defines what the glue's standard input and debugger are built on.
void define_input(InPython& python);

}  // namespace koine::python
