#pragma once

#include "engines/python/py_ref.h"
#include "kobject/kobject.h"

namespace koine::python {

inline bool is_plain_data(PyObject* object) {
  return PyDict_CheckExact(object) || PyList_CheckExact(object) || PyTuple_CheckExact(object);
}

inline bool is_promise(PyObject* object) {
  const PyAsyncMethods* async = Py_TYPE(object)->tp_as_async;
  return async != nullptr && async->am_await != nullptr;
}

/// The name of its class, without the module.
std::string_view type_name_of(PyObject* object);

/// Runs no script.
Traits traits_of(InPython& python, PyObject* object);

}  // namespace koine::python
