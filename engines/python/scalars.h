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
/// Throws `Fault::conversion` where a datetime cannot hold it exactly.
PyRef import_instant(InPython& python, Instant instant);

}  // namespace koine::python
