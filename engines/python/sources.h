#pragma once

#include "engines/python/py_ref.h"

namespace koine::python {

/// Defines the function with which the glue finds the text of evaluated code.
void define_sources(InPython& python);

/// Makes the functions and class bodies inside `code` keep the text that it was compiled from, since all evaluated code
/// has one file name. Appends the class bodies to the list `classes`, which it makes if need be.
void attach_source(InPython& python, PyObject* code, std::string_view source, PyRef& classes);

}  // namespace koine::python
