#pragma once

#include "engines/python/py_ref.h"
#include "kobject/function_ref.h"

// The interpreter's side of a template. glue/template.py does the rest.

namespace koine::python {

void define_forking(InPython& python);

/// As `Engine::fork`.
int fork_template(InPython& python, FunctionRef<int()> inner);

}  // namespace koine::python
