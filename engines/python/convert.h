#pragma once

#include <string>
#include <vector>

#include "engines/common/convert.h"
#include "engines/python/py_ref.h"

namespace koine::python {

/// One copy out of Python. Use one for all the arguments of a call, so that their shared parts stay shared.
class Exporter {
 public:
  /// `pass` is `live`, `copy`, `deep` or `wire`.
  Exporter(InPython& python, Pass pass) : python_(python), copier_(pass) {}

  Value convert(PyObject* object) {
    const auto* const number = reinterpret_cast<PyLongObject*>(object);
    if (PyLong_CheckExact(object) && PyUnstable_Long_IsCompact(number) != 0)
      return PyUnstable_Long_CompactValue(number);
    return convert_by_type(object);
  }
  /// For an object after which this converts no other.
  Value convert_last(PyObject* object) {
    copier_.expect_last(reinterpret_cast<std::uintptr_t>(object));
    return convert(object);
  }

 private:
  Value convert_key(PyObject* key);
  Value convert_by_type(PyObject* object);
  Value convert_uncommon(PyObject* object);
  Value convert_marked(PyObject* object);
  Value copy_container(PyObject* container);
  void copy_items(PyObject* sequence, List& list);
  void copy_entries(PyObject* dictionary, Map& map);

  InPython& python_;
  Copier copier_;
  /// The containers that the Copier knows by address, which no other may take meanwhile.
  std::vector<PyRef> remembered_;
};

/// One copy into Python.
class Importer {
 public:
  explicit Importer(InPython& python) : python_(python) {}

  PyRef convert(const Value& value) {
    return value.is(Value::Type::integer) ? integer(value.as_integer()) : convert_by_type(value);
  }
  /// As `convert`, but a list becomes a tuple, so that it can be hashed.
  PyRef convert_key(const Value& key);

 private:
  PyRef convert_by_type(const Value& value);
  PyRef convert_object(const Ref& object);
  PyRef copy_as_key(const Value& list);
  PyRef copy_formed(const Value& list);
  PyRef copy_list(const List& list);
  PyRef copy_with_members(const List& list);
  PyRef copy_map(const Map& map);

  InPython& python_;
  RepeatedParts<PyRef> repeated_;
};

/// For a pass that `replaces_value`.
Value likeness_of(InPython& python, PyObject* object, Pass pass);

inline Value from_python(InPython& python, PyObject* object, Pass pass) {
  return replaces_value(pass) ? likeness_of(python, object, pass) : Exporter(python, pass).convert_last(object);
}
std::vector<Value> export_each(InPython& python, PyObject* iterable, Pass pass);
inline PyRef to_python(InPython& python, const Value& value) { return Importer(python).convert(value); }

/// As `text`, for records and member names: they repeat a few short strings, which need be made and hashed only once.
PyRef import_name(InPython& python, std::string_view name);

// The next four throw TypeError for an object of another type.

/// As `to_string`, for a key or a member's name.
Value export_name(InPython& python, PyObject* string);
/// As WTF-8.
std::string to_string(InPython& python, PyObject* string);
std::vector<std::string> to_strings(InPython& python, PyObject* iterable);
std::int64_t to_integer(InPython& python, PyObject* number);

}  // namespace koine::python
