#pragma once

#include <memory>

#include "engines/python/py_ref.h"
#include "kobject/remembering_scope.h"

namespace koine::python {

void define_top_level_watches(InPython& python);

/// Makes `scope` forget its definitions just before one that it remembers changes in `globals`.
void watch_top_level(InPython& python, PyObject* globals, const std::shared_ptr<RememberingScope>& scope);

/// Ends that, if it is so, and makes the scope forget them now.
void unwatch_top_level(InPython& python, PyObject* globals);

}  // namespace koine::python
