#pragma once

#include <span>
#include <vector>

#include "engines/python/py_ref.h"
#include "kobject/error.h"

namespace koine::python {

/// The frames in an exception's traceback, innermost first and without the glue's.
std::vector<Frame> frames_of(InPython& python, PyObject* exception);

/// Adds frames of any language to the outer end of a traceback. There Python's own tools show them, and `frames_of`
/// finds them again.
void add_frames(InPython& python, PyObject* exception, std::span<const Frame> frames);

}  // namespace koine::python
