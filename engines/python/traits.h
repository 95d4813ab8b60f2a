#pragma once

#include "engines/common/operators.h"
#include "engines/python/py_ref.h"

namespace koine::python {

/// The glue calls an Operator by the name of Python's special method, where it has one.
inline constexpr OperatorNames special_names = [] {
  constexpr auto methods = std::to_array<std::string_view>(
      {"add",           "sub",   "mul",   "truediv", "floordiv", "mod", "pow",  "matmul", "lshift", "rshift",
       "and",           "or",    "xor",   "eq",      "ne",       "lt",  "le",   "gt",     "ge",     "contains",
       "instancecheck", "neg",   "pos",   "invert",  "abs",      "len", "bool", "hash",   "int",    "float",
       "str",           "slice", "enter", "exit"});
  OperatorNames names = operator_names;
  std::ranges::copy(methods, names.begin());
  return names;
}();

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
