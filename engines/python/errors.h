#pragma once

#include "engines/python/py_ref.h"
#include "kobject/error.h"

namespace koine::python {

/// An exception that leaves Python. One that came from abroad is the same Error again, through Python's frames.
Error error_from(InPython& python, PyObject* exception);

/// The exception to raise for an Error, or what was raised in making it.
PyRef exception_for(InPython& python, const Error& error) noexcept;

/// For code that goes on after any other exception.
void rethrow_stop(const Raised& raised);

}  // namespace koine::python
