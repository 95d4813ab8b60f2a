#pragma once

#include "engines/python/py_ref.h"
#include "kobject/function_ref.h"

namespace koine::python {

/// Defines the decorator with which the glue marks a proxy's methods as look-ups.
void define_look_ups(InPython& python);

/// Runs a read of a proxy, such as of an attribute or its hash, which on an ordinary object no stop can make fail.
/// Native code may crash on such a failure or swallow it. So a quick read that meets a stop is made again, and the
/// stop is raised at the next bytecode. Only a slow one fails.
PyRef look_up(InPython& python, FunctionRef<PyRef()> read);

}  // namespace koine::python
