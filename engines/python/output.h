#pragma once

#include "engines/python/py_ref.h"

namespace koine::python {

/// Defines what the glue's standard streams, displays and warnings are built on.
void define_output(InPython& python);

}  // namespace koine::python
