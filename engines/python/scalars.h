#pragma once

#include <optional>

#include "engines/python/py_ref.h"
#include "kobject/value.h"

namespace koine::python {

/// Loads the C API of `datetime`.
void prepare_scalars(InPython& python);

/// `number` is an int.
Value export_integer(InPython& python, PyObject* number);
/// Bytes, aware datetimes, numpy's scalars and the subclasses of the built-in ones. Empty for anything else.
std::optional<Value> export_uncommon_scalar(InPython& python, PyObject* object);

PyRef import_big_integer(InPython& python, const BigInteger& number);
/// Cut to microseconds, though that very datetime leaves whole. Throws `Fault::conversion` for a year out of range.
PyRef import_instant(InPython& python, Instant instant);
/// Lets go of the cut datetimes that nothing else holds. Making more of them does that too.
void forget_unused_instants(InPython& python);

bool is_datetime(PyObject* object);
/// `NaT` and `NA`.
bool is_missing_value(InPython& python, PyObject* object);

}  // namespace koine::python
