#include "engines/python/internals.h"

#include <internal/pycore_ceval.h>
#include <internal/pycore_runtime.h>

#include <atomic>
#include <memory>

#include "kobject/error.h"

namespace koine::python {

static_assert(PY_MAJOR_VERSION == 3 && PY_MINOR_VERSION == 14,
              "the engine uses private parts of CPython 3.14: see engines/python/glue/internals.py");
#ifdef Py_GIL_DISABLED
#error "the engine needs a CPython with the GIL"
#endif

void check_version() {
  constexpr unsigned below_minor = 16;
  if (Py_Version >> below_minor == PY_VERSION_HEX >> below_minor) return;
  throw Error(Fault::invalid, std::string("Koine needs Python 3.14, and found ") + Py_GetVersion());
}

void check_internals() {
  PyThreadState* state = PyThreadState_Get();
  if (_PyRuntime.main_thread == pthread_self() && _PyRuntime.main_tstate == state &&
      state->interp->ceval.gil == &state->interp->_gil && state->py_recursion_limit == Py_GetRecursionLimit()) {
    return;
  }
  throw Error(Fault::invalid, "Koine was built for Python " PY_VERSION ": build it again for the installed one");
}

bool is_gil_free(PyInterpreterState* interpreter) {
  return std::atomic_ref(interpreter->ceval.gil->locked).load(std::memory_order_relaxed) == 0;
}

void make_immortal(PyObject* object) { object->ob_refcnt = _Py_IMMORTAL_INITIAL_REFCNT; }

void delete_state_of_ended_thread(PyThreadState* state) {
  PyThreadState_Clear(state);
  // Or else the deletion would unbind the state of the thread that does it.
  state->_status.bound_gilstate = 0;
  PyThreadState_Delete(state);
}

void set_signal_thread(pthread_t thread) { std::atomic_ref(_PyRuntime.main_thread).store(thread); }

PyThreadState* exchange_main_state(PyThreadState* state) { return std::exchange(_PyRuntime.main_tstate, state); }

void set_fixed_options(bool utf8_mode, PyObject* first_folder) {
  _PyRuntime.preconfig.utf8_mode = utf8_mode ? 1 : 0;
  PyConfig& config = PyInterpreterState_Get()->config;
  config.safe_path = first_folder == nullptr ? 1 : 0;
  if (first_folder == nullptr) return;
  const std::unique_ptr<wchar_t, void (*)(void*)> wide(PyUnicode_AsWideCharString(first_folder, nullptr), &PyMem_Free);
  if (!wide) throw_raised();
  if (PyStatus_Exception(PyConfig_SetString(&config, &config.sys_path_0, wide.get())) != 0) throw std::bad_alloc();
}

void set_pending_exception(PyThreadState* state, PyObject* type) {
  std::atomic_ref(state->async_exc).store(type);
  if (type != nullptr) _Py_set_eval_breaker_bit(state, _PY_ASYNC_EXCEPTION_BIT);
}

}  // namespace koine::python
