#pragma once

#include <Python.h>

#include <span>
#include <string_view>
#include <utility>

namespace koine::python {

/// Proof that this thread holds the GIL. Only crossing.h makes one.
class InPython {
 public:
  InPython(const InPython&) = delete;
  InPython& operator=(const InPython&) = delete;

 private:
  friend class EngineEntry;
  friend struct CalledByPython;

  InPython() = default;
};

/// Takes the exception that Python has set, and throws it as a `Raised`.
[[noreturn]] void throw_raised();

/// An owning reference. It is copied and destroyed under the GIL; see `Root` for one that need not be.
class PyRef {
 public:
  PyRef() = default;
  PyRef(const PyRef& other) : object_(Py_XNewRef(other.object_)) {}
  PyRef(PyRef&& other) noexcept : object_(other.release()) {}
  PyRef& operator=(PyRef other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  ~PyRef() { Py_XDECREF(object_); }

  /// Takes over the new reference that a C API function gave, or throws what it raised.
  static PyRef adopt(PyObject* object) {
    if (object == nullptr) throw_raised();
    return PyRef(object);
  }
  /// For a new reference where null only means "none".
  static PyRef adopt_optional(PyObject* object) { return PyRef(object); }
  static PyRef share(PyObject* object) { return PyRef(Py_XNewRef(object)); }

  [[nodiscard]] PyObject* get() const { return object_; }
  [[nodiscard]] PyObject* release() { return std::exchange(object_, nullptr); }
  explicit operator bool() const { return object_ != nullptr; }

 private:
  explicit PyRef(PyObject* object) : object_(object) {}

  PyObject* object_ = nullptr;
};

/// A Python exception on its way through C++ to `enter` or `from_script`. It never leaves the GIL.
struct Raised {
  PyRef exception;
};

inline void throw_raised() { throw Raised{PyRef::adopt_optional(PyErr_GetRaisedException())}; }

/// For the C API functions that fail with a negative number.
template <class Status>
Status checked(Status status) {
  if (status < 0) throw_raised();
  return status;
}

/// Borrowed.
using Arguments = std::span<PyObject* const>;

inline PyRef none() { return PyRef::share(Py_None); }
inline PyRef boolean(bool truth) { return PyRef::share(truth ? Py_True : Py_False); }
inline PyRef integer(long long number) { return PyRef::adopt(PyLong_FromLongLong(number)); }

/// From WTF-8.
inline PyRef text(std::string_view bytes) {
  return PyRef::adopt(PyUnicode_DecodeUTF8(bytes.data(), static_cast<Py_ssize_t>(bytes.size()), "surrogatepass"));
}

inline PyRef attribute(PyObject* object, const char* name) {
  return PyRef::adopt(PyObject_GetAttrString(object, name));
}

inline PyRef optional_attribute(PyObject* object, const char* name) {
  PyObject* found = nullptr;
  checked(PyObject_GetOptionalAttrString(object, name, &found));
  return PyRef::adopt_optional(found);
}

inline PyObject* as_object(PyTypeObject* type) { return reinterpret_cast<PyObject*>(type); }
inline PyTypeObject* as_type(PyObject* type) { return reinterpret_cast<PyTypeObject*>(type); }

/// The items of a list or tuple, valid until Python code runs.
inline Arguments items_of(PyObject* sequence) {
  return {PySequence_Fast_ITEMS(sequence), static_cast<std::size_t>(PySequence_Fast_GET_SIZE(sequence))};
}

}  // namespace koine::python
