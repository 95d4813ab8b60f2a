#pragma once

#include "engines/python/py_ref.h"
#include "kobject/value.h"

namespace koine::python {

/// The leading arguments that `callee` has parameters for. Raises TypeError where one of the rest is probably meant as
/// keywords. `known` is the caller's note, zero at first, of how many it has been found to take.
std::span<const Value> without_surplus(InPython& python, PyObject* callee, std::span<const Value> arguments,
                                       std::size_t& known);

}  // namespace koine::python
