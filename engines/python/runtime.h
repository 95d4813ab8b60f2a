#pragma once

#include <array>
#include <filesystem>
#include <functional>
#include <string>

#include "engines/common/fork.h"
#include "engines/python/py_ref.h"
#include "kobject/engine.h"

namespace koine::python {

inline constexpr std::string_view language_name = "python";

/// What there is one of, because a process can hold only one CPython that numpy accepts.
struct Runtime {
  Host* host = nullptr;
  std::string glue_folder;
  PyInterpreterState* interpreter = nullptr;
  /// `_koine`: the native functions, and the package that holds the glue.
  PyObject* module = nullptr;
  /// The dictionary of the `builtins` module.
  PyObject* builtins = nullptr;
  /// The latest program raised or exited, and its threads have not been waited for. Guarded by the GIL.
  bool program_failed = false;
};

inline Runtime& runtime() {
  static auto& instance = *new Runtime;
  return instance;
}

/// Starts the interpreter with an empty `_koine`, and returns without the GIL.
void start_interpreter(Host& host, const std::filesystem::path& glue_folder);

/// A name in a glue module, which is imported at first use. Meant for variables of static storage.
class Glue {
 public:
  constexpr Glue(const char* module, const char* name) : module_(module), name_(name) {}

  PyObject* get(InPython& python) { return object_ != nullptr ? object_ : load(python); }

  template <class... Objects>
  PyRef operator()(InPython& python, const Objects&... arguments) {
    const std::array<PyObject*, sizeof...(Objects)> borrowed{borrow(arguments)...};
    return PyRef::adopt(PyObject_Vectorcall(get(python), borrowed.data(), borrowed.size(), nullptr));
  }

 private:
  static PyObject* borrow(PyObject* object) { return object; }
  static PyObject* borrow(const PyRef& object) { return object.get(); }
  PyObject* load(InPython& python);

  const char* module_;
  const char* name_;
  PyObject* object_ = nullptr;
};

/// Hides the glue's work from a script's debugger or profiler while it lives.
class Untraced {
 public:
  explicit Untraced(InPython& /*python*/) { PyThreadState_EnterTracing(PyThreadState_Get()); }
  Untraced(const Untraced&) = delete;
  Untraced& operator=(const Untraced&) = delete;
  ~Untraced() { PyThreadState_LeaveTracing(PyThreadState_Get()); }
};

/// `_koine.MISSING`, which stands for an empty optional between C++ and the glue.
PyObject* missing(InPython& python);

using NativeBody = std::function<PyRef(InPython&, Arguments)>;

/// A Python function that takes `least` positional arguments or more.
PyRef native_callable(InPython& python, const char* name, std::size_t least, NativeBody body);
/// Adds such a function to `_koine`. `glue/__init__.pyi` documents them.
void define(InPython& python, const char* name, std::size_t least, NativeBody body);
/// Adds a type to `_koine`, where it lives for good.
PyTypeObject* define_type(InPython& python, PyType_Spec spec, PyObject* base = nullptr);

template <class Function>
PyType_Slot slot(int id, Function* function) {
  return {id, reinterpret_cast<void*>(function)};
}

/// A capsule that owns a C++ value.
template <class Content>
PyRef box(InPython& /*python*/, Content content) {
  auto owned = std::make_unique<Content>(std::move(content));
  auto capsule = PyRef::adopt(PyCapsule_New(owned.get(), typeid(Content).name(), [](PyObject* dying) {
    delete static_cast<Content*>(PyCapsule_GetPointer(dying, typeid(Content).name()));
  }));
  std::ignore = owned.release();
  return capsule;
}

template <class Content>
Content& unbox(InPython& /*python*/, PyObject* capsule) {
  void* content = PyCapsule_GetPointer(capsule, typeid(Content).name());
  if (content == nullptr) throw_raised();
  return *static_cast<Content*>(content);
}

}  // namespace koine::python
