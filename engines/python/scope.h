#pragma once

#include <memory>

#include "engines/python/py_ref.h"
#include "kobject/engine.h"

namespace koine::python {

/// Defines the functions with which the glue finds the current workspace.
void define_scopes(InPython& python);

/// Takes no lock: the top level is made at its first use.
std::shared_ptr<Scope> make_python_scope(std::shared_ptr<Workspace> workspace);

}  // namespace koine::python
