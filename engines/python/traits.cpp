#include "engines/python/traits.h"

#include "engines/python/memory.h"

namespace koine::python {
namespace {

/// Callables that bind as methods do, such as those of `lru_cache`, count. `df.loc` and `df.plot` must not.
bool is_function(PyObject* object) {
  if (PyCallable_Check(object) == 0) return false;
  const std::string_view name = Py_TYPE(object)->tp_name;
  return Py_TYPE(object)->tp_descr_get != nullptr || PyType_Check(object) || PyCFunction_Check(object) ||
         PyMethod_Check(object) || name == "method-wrapper" || name == "numpy.ufunc";
}

Kind kind_of(PyObject* object) {
  if (PyList_Check(object) || PyTuple_Check(object)) return Kind::list;
  if (PyDict_Check(object)) return Kind::map;
  if (is_function(object)) return Kind::function;
  return is_promise(object) ? Kind::promise : Kind::object;
}

/// Goes by name, so that no module need be imported to know that a class is none of its.
Role find_role(PyTypeObject* type) {
  using Named = std::pair<std::string_view, Role>;
  constexpr auto bases = std::to_array<Named>({{"_io._IOBase", Role::file},
                                               {"_TemporaryFileWrapper", Role::file},
                                               {"StreamReaderWriter", Role::file},
                                               {"_socket.socket", Role::socket},
                                               {"decimal.Decimal", Role::decimal}});
  for (PyObject* base : items_of(type->tp_mro)) {
    const auto* found = std::ranges::find(bases, std::string_view(as_type(base)->tp_name), &Named::first);
    if (found != bases.end()) return found->second;
  }
  static PyObject* const path_method = PyUnicode_InternFromString("__fspath__");
  static PyObject* const fraction_method = PyUnicode_InternFromString("limit_denominator");
  if (_PyType_Lookup(type, path_method) != nullptr) return Role::path;
  return _PyType_Lookup(type, fraction_method) != nullptr ? Role::fraction : Role::none;
}

Role role_of(PyObject* object) {
  if (PyExceptionClass_Check(object)) return Role::error_class;
  // A version stands for one class in one state, and is never used again.
  static std::array<std::pair<unsigned, Role>, 256> recent{};
  PyTypeObject* type = Py_TYPE(object);
  if (PyUnstable_Type_AssignVersionTag(type) == 0) return find_role(type);
  auto& [version, role] = recent[type->tp_version_tag % recent.size()];
  if (std::exchange(version, type->tp_version_tag) != type->tp_version_tag) role = find_role(type);
  return role;
}

}  // namespace

std::string_view type_name_of(PyObject* object) {
  const std::string_view name = Py_TYPE(object)->tp_name;
  return name.substr(name.rfind('.') + 1);
}

Traits traits_of(InPython& python, PyObject* object) {
  const PyTypeObject* type = Py_TYPE(object);
  const Kind kind = kind_of(object);
  return {.kind = kind,
          .is_class = PyType_Check(object) != 0,
          .callable = kind != Kind::function && PyCallable_Check(object) != 0,
          .plain = is_plain_data(object),
          .iterable =
              type->tp_iter != nullptr || (PySequence_Check(object) != 0 && type->tp_as_sequence->sq_length != nullptr),
          .async_iterable = type->tp_as_async != nullptr && type->tp_as_async->am_aiter != nullptr,
          .iterator = PyIter_Check(object) != 0,
          .has_buffer = PyObject_CheckBuffer(object) != 0,
          .role = role_of(object),
          .weight = kind == Kind::function ? 0 : weight_of(python, object)};
}

}  // namespace koine::python
