#include "engines/python/runtime.h"

#include <pthread.h>

#include "engines/python/crossing.h"
#include "engines/python/internals.h"
#include "kobject/plugin.h"

namespace koine::python {
namespace {

void require_success(const PyStatus& status) {
  if (PyStatus_Exception(status) == 0) return;
  throw Error(Fault::invalid,
              std::string("Python cannot start: ") + (status.err_msg != nullptr ? status.err_msg : "it exited"));
}

void initialise() {
  PyPreConfig early;
  PyPreConfig_InitPythonConfig(&early);
  early.utf8_mode = 1;
  early.configure_locale = 0;  // The locale is the process's, and other engines are booting.
  require_success(Py_PreInitialize(&early));

  const auto prefix = prefix_of(reinterpret_cast<const void*>(&Py_InitializeFromConfig));
  const auto executable = prefix / "bin" / "python" Py_STRINGIFY(PY_MAJOR_VERSION) "." Py_STRINGIFY(PY_MINOR_VERSION);
  PyConfig config;
  PyConfig_InitPythonConfig(&config);
  const std::unique_ptr<PyConfig, void (*)(PyConfig*)> cleanup(&config, &PyConfig_Clear);
  config.install_signal_handlers = 0;
  config.faulthandler = 0;
  config.configure_c_stdio = 0;
  config.parse_argv = 0;
  require_success(PyConfig_SetBytesString(&config, &config.home, prefix.c_str()));
  require_success(PyConfig_SetBytesString(&config, &config.executable, executable.c_str()));
  require_success(Py_InitializeFromConfig(&config));
}

void create_package() {
  Runtime& state = runtime();
  state.module = PyRef::adopt(PyImport_AddModuleRef("_koine")).release();
  const auto folder = PyRef::adopt(PyUnicode_DecodeFSDefault(state.glue_folder.c_str()));
  checked(PyModule_Add(state.module, "__path__", Py_BuildValue("[O]", folder.get())));
  checked(PyModule_Add(state.module, "MISSING", PyObject_CallNoArgs(as_object(&PyBaseObject_Type))));
  state.builtins = PyRef::adopt(PyEval_GetFrameBuiltins()).release();
}

struct NativeFunction {
  PyMethodDef method;
  std::size_t least;
  NativeBody body;
};

PyObject* call_native(PyObject* capsule, PyObject* const* arguments, Py_ssize_t count) {
  return from_script([&](InPython& python) {
    const auto& function = unbox<NativeFunction>(python, capsule);
    if (std::cmp_less(count, function.least)) {
      throw Error(Fault::invalid, std::string(function.method.ml_name) + "() lacks an argument");
    }
    return function.body(python, Arguments(arguments, static_cast<std::size_t>(count)));
  });
}

}  // namespace

void start_interpreter(Host& host, const std::filesystem::path& glue_folder) {
  runtime().host = &host;
  runtime().glue_folder = glue_folder.string();
  check_version();
  initialise();
  check_internals();
  runtime().interpreter = PyInterpreterState_Get();
  create_package();
  pthread_atfork(nullptr, nullptr, note_forked_child);
  PyEval_SaveThread();
}

PyObject* Glue::load(InPython& /*python*/) {
  const auto module = PyRef::adopt(PyImport_ImportModule((std::string("_koine.") + module_).c_str()));
  object_ = attribute(module.get(), name_).release();
  return object_;
}

PyObject* missing(InPython& /*python*/) {
  static PyObject* const sentinel = attribute(runtime().module, "MISSING").release();
  return sentinel;
}

PyRef native_callable(InPython& python, const char* name, std::size_t least, NativeBody body) {
  const PyMethodDef method{name, _PyCFunction_CAST(&call_native), METH_FASTCALL, nullptr};
  const PyRef capsule = box(python, NativeFunction{.method = method, .least = least, .body = std::move(body)});
  return PyRef::adopt(PyCFunction_New(&unbox<NativeFunction>(python, capsule.get()).method, capsule.get()));
}

void define(InPython& python, const char* name, std::size_t least, NativeBody body) {
  checked(PyModule_AddObjectRef(runtime().module, name, native_callable(python, name, least, std::move(body)).get()));
}

PyTypeObject* define_type(InPython& /*python*/, PyType_Spec spec, PyObject* base) {
  PyTypeObject* type = as_type(PyRef::adopt(PyType_FromSpecWithBases(&spec, base)).release());
  checked(PyModule_AddType(runtime().module, type));
  return type;
}

}  // namespace koine::python
