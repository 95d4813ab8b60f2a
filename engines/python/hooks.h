#pragma once

#include "engines/python/py_ref.h"

namespace koine::python {

/// Defines the announcements that the hidden subclass of an observed object makes.
void define_hooks(InPython& python);

}  // namespace koine::python
